"""Paint tubes into an image, a pixel at a time. `live/walker.js` does the same in the browser."""

import numpy as np

from exo.compiled import compiled

END_SETBACK = 0.3
"""How far a round end is pushed back, as a share of its radius. Otherwise it would show as a rib on a tapering tube."""
AMBIENT_LIGHT = 0.5
"""The brightness of a surface that is edge-on to the light, as a share of its full colour."""
FRONT_LIGHT = 0.52
"""The brightness that is added to a surface that faces the viewer."""
LEFT_LIGHT = 0.1
"""The brightness that is added to a surface that faces the picture's left."""
TOP_LIGHT = 0.14
"""The brightness that is added to a surface that faces the picture's top."""


@compiled
def paint(image: np.ndarray, depths: np.ndarray, points: np.ndarray, joined: np.ndarray, solid: bool) -> None:
    """Paint a piece of tube with round ends from each point to the next, wherever the two are joined.

    Args:
        image: The RGB image to paint into, of shape (height, width, 3).
        depths: How near the viewer the nearest solid surface is so far at each pixel, of shape (height, width). It is
            updated. Larger is nearer.
        points: An array of (points, 7). A row holds x to the right, y downwards, nearness and radius, all in pixels,
            and then red, green and blue from 0 to 255.
        joined: Whether each point is joined to the next, of shape (points,).
        solid: Whether the tubes are lit and hide what lies behind them. If not, they are flat, and cover whatever was
            painted before.
    """
    height, width = depths.shape
    for index in range(len(points) - 1):
        start = points[index]
        end = points[index + 1]
        start_x, start_y, start_depth, start_radius = start[:4]
        end_x, end_y, end_depth, end_radius = end[:4]
        widest = max(start_radius, end_radius)
        if not joined[index] or not widest > 0:
            continue
        dx = end_x - start_x
        dy = end_y - start_y
        inverse_length_squared = 1 / (dx * dx + dy * dy + 1e-9)  # A piece that is seen end-on has no length.
        left = min(start_x, end_x) - widest
        right = max(start_x, end_x) + widest
        top = min(start_y, end_y) - widest
        bottom = max(start_y, end_y) + widest
        for row in range(max(0, int(top)), min(height, int(bottom) + 1)):
            for column in range(max(0, int(left)), min(width, int(right) + 1)):
                # The pixel is drawn as part of a sphere round the nearest point of the tube's axis.
                x = column - start_x
                y = row - start_y
                along = min(1.0, max(0.0, (x * dx + y * dy) * inverse_length_squared))
                offset_x = x - along * dx
                offset_y = y - along * dy
                radius = start_radius + along * (end_radius - start_radius)
                offset_z_squared = radius * radius - offset_x * offset_x - offset_y * offset_y
                if offset_z_squared <= 0:
                    continue
                light = 1.0
                if solid:
                    offset_z = np.sqrt(offset_z_squared)
                    depth = start_depth + along * (end_depth - start_depth) + offset_z
                    if along == 0 or along == 1:
                        depth -= END_SETBACK * radius
                    if depth <= depths[row, column]:
                        continue
                    depths[row, column] = depth
                    direct_light = (FRONT_LIGHT * offset_z - LEFT_LIGHT * offset_x - TOP_LIGHT * offset_y) / radius
                    light = min(1.0, AMBIENT_LIGHT + direct_light)
                for channel in range(3):
                    colour = start[4 + channel] + along * (end[4 + channel] - start[4 + channel])
                    image[row, column, channel] = light * colour
