// Play frames at an even pace, although they arrive in bursts.
//
// Training sends a batch of frames after each update, and may simulate much faster or slower than real time. So frames
// wait in a queue, and are released at a rate that makes them last until the next burst is due.

/** The time between two bursts that is assumed at first, in seconds. */
const FIRST_GAP_S = 0.1;
/** A longer time between two bursts counts as this long, so that one pause does not slow the playing for long. */
const LONGEST_GAP_S = 5;
/** The weight of the latest gap in the running mean of the gaps. */
const GAP_WEIGHT = 0.3;
/** The waiting frames are spread over this many mean gaps, in case the next burst is late. */
const GAPS_TO_COVER = 1.5;
/** Frames are never played faster than this multiple of the speed that was asked for. */
const FASTEST_PACE = 1.1;
/** If the waiting frames would take longer than this to play, in seconds, most of them are skipped. */
const LONGEST_BACKLOG_S = 2;
/** After a skip, the frames that still wait take this long to play, in seconds. */
const BACKLOG_AFTER_SKIP_S = 0.25;

/** The frames of one condition: those that wait to be played, and the latest that have been. */
export class Playback {
  /**
   * Start with no frames.
   *
   * @param interval The simulated time from one frame to the next, in seconds.
   * @param speed How many simulated seconds to play in each real second.
   * @param windowS How many simulated seconds of played frames to keep.
   */
  constructor(interval, speed, windowS) {
    this.framesPerSecond = speed / interval;
    this.keptCount = Math.floor(windowS / interval) + 1;
    this.waiting = [];
    // The latest frames that have been played. The last is the present.
    this.played = [];
    // How many frames are due but not yet played, which is usually a fraction of one.
    this.framesDue = 0;
    // When the last burst arrived, in milliseconds of `performance.now()`.
    this.lastArrivalAt = performance.now();
    this.meanGapS = FIRST_GAP_S;
  }

  /** Add frames that have just arrived to the queue. */
  add(frames) {
    if (!frames.length) return;
    const now = performance.now();
    const gapS = Math.min(LONGEST_GAP_S, (now - this.lastArrivalAt) / 1000);
    this.meanGapS += GAP_WEIGHT * (gapS - this.meanGapS);
    this.lastArrivalAt = now;
    this.waiting.push(...frames);
  }

  /** Play the frames that have come due in the last `elapsedS` real seconds, and return whether there were any. */
  advance(elapsedS) {
    const { waiting, played, framesPerSecond } = this;
    const pace = Math.min(FASTEST_PACE * framesPerSecond, waiting.length / (GAPS_TO_COVER * this.meanGapS));
    this.framesDue += pace * elapsedS;
    let count = Math.min(waiting.length, Math.floor(this.framesDue));
    if (waiting.length > LONGEST_BACKLOG_S * framesPerSecond) {
      count = waiting.length - Math.floor(BACKLOG_AFTER_SKIP_S * framesPerSecond);
    }
    if (count === 0) return false;
    this.framesDue %= 1;
    played.push(...waiting.splice(0, count));
    played.splice(0, Math.max(0, played.length - this.keptCount));
    return true;
  }
}
