"""Paint tubes into an image. `live/walker.js` does the same in the browser."""

import numpy as np

from exo.compiled import compiled


@compiled
def paint(image: np.ndarray, depths: np.ndarray, points: np.ndarray, joined: np.ndarray, solid: bool) -> None:
    """A row of `points` is x, y, nearness and radius in pixels, then red, green and blue.

    Solid tubes are lit and hide each other. The others are flat, and cover what was painted before.
    """
    height, width = depths.shape
    for index in range(len(points) - 1):
        start, end = points[index], points[index + 1]
        widest = max(start[3], end[3])
        if not joined[index] or not widest > 0:
            continue
        run, fall = end[0] - start[0], end[1] - start[1]
        inverse = 1 / (run * run + fall * fall + 1e-9)
        left, right = min(start[0], end[0]) - widest, max(start[0], end[0]) + widest
        top, bottom = min(start[1], end[1]) - widest, max(start[1], end[1]) + widest
        for row in range(max(0, int(top)), min(height, int(bottom) + 1)):
            for column in range(max(0, int(left)), min(width, int(right) + 1)):
                x, y = column - start[0], row - start[1]
                along = min(1.0, max(0.0, (x * run + y * fall) * inverse))
                x, y, radius = x - along * run, y - along * fall, start[3] + along * (end[3] - start[3])
                rise = radius * radius - x * x - y * y
                if rise <= 0:
                    continue
                light = 1.0
                if solid:
                    rise = np.sqrt(rise)
                    depth = start[2] + along * (end[2] - start[2]) + rise
                    if along == 0 or along == 1:
                        depth -= 0.3 * radius  # or each round end would show as a rib on a tapering tube
                    if depth <= depths[row, column]:
                        continue
                    depths[row, column] = depth
                    light = min(1.0, 0.5 + (0.52 * rise - 0.1 * x - 0.14 * y) / radius)
                for channel in range(3):
                    colour = start[4 + channel] + along * (end[4 + channel] - start[4 + channel])
                    image[row, column, channel] = light * colour
