"""Writes a run for other tools: an episode for OpenSim, and the exo agent as ONNX or C."""
