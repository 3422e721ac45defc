"""The parts of `exo.motion.reading.formats`: file formats, and the conventions that files leave unsaid."""
