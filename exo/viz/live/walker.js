// Draw the walker in 3D, a pixel at a time. It needs no WebGL, which a remote desktop may lack.
//
// This is the same drawing as exo/viz/scene/picture.py and raster.py, whose constants arrive as `look` and are explained
// there. Everything is made of tubes. A *rig* is a set of tubes, as lists with an entry for each point: its `weights`,
// `radii`, `colours`, the index of its muscle in `muscles`, how far it takes that muscle's colour in `flesh`, and
// whether it is `joined` to the next point. page.js says what a frame and a scene hold.

/** How far the camera turns for each pixel that the pointer is dragged, in degrees. */
const DEGREES_PER_PIXEL = 0.5;

const dot = (a, b) => a[0] * b[0] + a[1] * b[1] + a[2] * b[2];
const clip = (x, low, high) => Math.min(high, Math.max(low, x));
const radians = (degrees) => (degrees * Math.PI) / 180;
/** Return the colour that lies `share` of the way from one RGB colour to another. */
const blend = (from, to, share) => from.map((value, channel) => value + share * (to[channel] - value));
/** Return the remainder of a division as Python does, which is never negative. */
const modulo = (x, divisor) => ((x % divisor) + divisor) % divisor;

/** Return where a point is, [x, y, z] in metres: the sum of a placement's vectors, each times the point's weight. */
function locate(weights, placement) {
  const position = [0, 0, 0];
  for (let row = 0; row < weights.length; row++) {
    if (weights[row] === 0) continue;
    for (let axis = 0; axis < 3; axis++) position[axis] += weights[row] * placement[3 * row + axis];
  }
  return position;
}

/** The canvas that shows the walker. Dragging across it turns the camera. */
export class WalkerView {
  /**
   * Take over a canvas.
   *
   * @param canvas The canvas to draw on.
   * @param look The constants of picture.py and raster.py, by name.
   * @param view Where the camera starts, in degrees from straight ahead of the walker towards its left.
   */
  constructor(canvas, look, view) {
    this.canvas = canvas;
    this.look = look;
    this.view = view;
    this.context = canvas.getContext("2d");
    this.image = this.context.createImageData(canvas.width, canvas.height);
    // How near the viewer the nearest solid surface is at each pixel. Larger is nearer.
    this.depths = new Float32Array(canvas.width * canvas.height);
    canvas.onpointerdown = (event) => canvas.setPointerCapture(event.pointerId);
    canvas.onpointermove = (event) => {
      if (!event.buttons) return;
      this.view -= DEGREES_PER_PIXEL * event.movementX;
      this.draw(this.scene, this.frame);
    };
  }

  /** Draw a scene's walker as it is in one frame, or clear the canvas if `frame` is null. */
  draw(scene, frame) {
    this.scene = scene;
    this.frame = frame;
    this.image.data.fill(255);
    this.depths.fill(-Infinity);
    if (frame) {
      this.aimCamera();
      // Flat shapes cover whatever is already there, so they are painted from the back to the front.
      if (frame.edges.length) {
        this.drawEdges();
      } else {
        this.drawShadow();
        this.drawFloor();
      }
      this.drawGhost();
      this.drawBody();
      scene.dials.forEach((dial, motor) => this.drawArc(dial, frame.torques[motor] / scene.maxTorque));
    }
    this.context.putImageData(this.image, 0, 0);
  }

  /** Work out the camera's axes in the frame of the floor. The camera stays level, whatever the slope is. */
  aimCamera() {
    const { sin, cos } = Math;
    const { ELEVATION_DEG, TOP_M, BOTTOM_M } = this.look;
    const { slope } = this.frame;
    const azimuth = radians(this.view);
    const elevation = radians(ELEVATION_DEG);
    const levelToFloor = (x, y, z) => [cos(slope) * x + sin(slope) * z, y, cos(slope) * z - sin(slope) * x];
    this.right = levelToFloor(-sin(azimuth), cos(azimuth), 0);
    this.down = levelToFloor(cos(azimuth) * sin(elevation), sin(azimuth) * sin(elevation), -cos(elevation));
    this.towards = levelToFloor(cos(azimuth) * cos(elevation), sin(azimuth) * cos(elevation), sin(elevation));
    this.pixelsPerMetre = this.canvas.height / (TOP_M - BOTTOM_M) / this.scene.scale;
  }

  /** Draw the walker's silhouette flat on the floor. */
  drawShadow() {
    const { ghost } = this.scene;
    const points = ghost.weights.map((weights, index) => {
      const [x, y] = locate(weights, this.frame.placement);
      const radius = this.look.SHADOW_WIDTH * ghost.radii[index];
      return { position: [x, y, 0], radius, colour: this.look.SHADOW_COLOUR };
    });
    this.drawTubes(points, { joined: ghost.joined });
  }

  /** Draw the floor's grid within a disc round the walker. The lines slide past as it walks. */
  drawFloor() {
    const { FLOOR_RADIUS_M, FLOOR_LINE_RADIUS_M, FLOOR_COLOUR, TILE_M } = this.look;
    const discRadius = FLOOR_RADIUS_M * this.scene.scale;
    const radius = FLOOR_LINE_RADIUS_M * this.scene.scale;
    for (const axis of [0, 1]) {
      const firstLine = modulo(discRadius - this.frame.position[axis], TILE_M) - discRadius;
      for (let offset = firstLine; offset < discRadius; offset += TILE_M) {
        const halfLength = Math.sqrt(Math.max(0, discRadius ** 2 - offset ** 2));
        const ends = [-halfLength, halfLength].map((along) => {
          const position = axis === 0 ? [offset, along, 0] : [along, offset, 0];
          return { position, radius, colour: FLOOR_COLOUR };
        });
        this.drawTubes(ends);
      }
    }
  }

  /** Draw the edges of the steps or the seat near the walker. */
  drawEdges() {
    const radius = this.look.OUTLINE_RADIUS_M * this.scene.scale;
    const ends = this.frame.edges.map((position) => ({ position, radius, colour: this.look.OUTLINE_COLOUR }));
    this.drawTubes(ends, { joined: ends.map((_, index) => index % 2 === 0) });
  }

  /** Draw the pale silhouette that stands in the pose that the walker should have. */
  drawGhost() {
    const { ghost } = this.scene;
    const points = ghost.weights.map((weights, index) => {
      const position = locate(weights, this.frame.referencePlacement);
      return { position, radius: ghost.radii[index], colour: ghost.colours[index] };
    });
    this.drawTubes(points, { joined: ghost.joined });
  }

  /** Draw the bones, the muscles and the device. A muscle reddens as it is activated, and is thinner if it is weak. */
  drawBody() {
    const rig = this.scene.walker;
    const tints = this.frame.activation.map((activation) => this.activationColour(activation));
    const points = rig.weights.map((weights, index) => {
      const muscle = rig.muscles[index];
      let radius = rig.radii[index];
      let colour = rig.colours[index];
      if (muscle !== this.look.NO_MUSCLE) {
        radius *= Math.sqrt(Math.min(this.frame.f0[muscle], this.look.LARGEST_F0));
        colour = blend(colour, tints[muscle], rig.flesh[index]);
      }
      return { position: locate(weights, this.frame.placement), radius, colour };
    });
    this.drawTubes(points, { joined: rig.joined, solid: true });
  }

  /** Return the RGB colour of a muscle at this activation. */
  activationColour(activation) {
    const { ACTIVATIONS: stops, ACTIVATION_COLOURS: colours } = this.look;
    let below = 0;
    while (below + 2 < stops.length && stops[below + 1] <= activation) below++;
    const share = clip((activation - stops[below]) / (stops[below + 1] - stops[below]), 0, 1);
    return blend(colours[below], colours[below + 1], share);
  }

  /**
   * Draw the arrow that shows one motor's torque.
   *
   * @param dial The weights of its circle's centre, of the radius at which it starts, and of that a quarter turn on.
   * @param share The torque as a share of its limit.
   */
  drawArc(dial, share) {
    const { look } = this;
    const sweep = look.ARC_AT_LIMIT_RAD * clip(share, -look.LARGEST_ARC_SHARE, look.LARGEST_ARC_SHARE);
    if (Math.abs(sweep) <= look.SMALLEST_ARC_RAD) return;
    const [centre, start, quarterTurn] = dial.map((weights) => locate(weights, this.frame.placement));
    // `reach` is the distance from the centre, as a multiple of the circle's radius.
    const pointAt = (angle, reach) => {
      const position = centre.map((middle, axis) => {
        return middle + reach * (Math.cos(angle) * start[axis] + Math.sin(angle) * quarterTurn[axis]);
      });
      return { position, radius: look.ARC_THICKNESS_M * this.scene.scale, colour: look.TORQUE_COLOUR };
    };
    const shaft = [];
    for (let index = 0; index < look.ARC_POINTS; index++) {
      shaft.push(pointAt((sweep * index) / (look.ARC_POINTS - 1), 1));
    }
    this.drawTubes(shaft, { solid: true });
    const barb = Math.min(look.BARB_RAD, look.BARB_SHARE * Math.abs(sweep));
    const barbAngle = sweep - Math.sign(sweep) * barb;
    const spread = look.BARB_SPREAD * barb;
    const arrowhead = [pointAt(barbAngle, 1 + spread), pointAt(sweep, 1), pointAt(barbAngle, 1 - spread)];
    this.drawTubes(arrowhead, { solid: true });
  }

  /**
   * Draw tubes through these points, each {position, radius, colour}, with lengths in metres.
   *
   * `joined` says whether each point is joined to the next. Without it, all are. Tubes that are `solid` are lit and
   * hide what lies behind them. The others are flat, and cover whatever was painted before.
   */
  drawTubes(points, { joined = null, solid = false } = {}) {
    const projected = points.map((point) => this.project(point, solid));
    for (let index = 0; index + 1 < projected.length; index++) {
      if (!joined || joined[index]) this.paint(projected[index], projected[index + 1], solid);
    }
  }

  /** Return a point as the camera sees it, {x, y, depth, radius, colour} in pixels. A solid one pales with distance. */
  project({ position, radius, colour }, solid) {
    const { look, pixelsPerMetre } = this;
    const { scale } = this.scene;
    const fromCamera = [position[0], position[1], position[2] - this.frame.lift];
    let haze = 0;
    if (solid) {
      const nearness = dot(position, this.towards);
      haze = clip(look.HAZE_AT_CENTRE - (look.HAZE_PER_M * nearness) / scale, 0, look.MOST_HAZE);
    }
    return {
      x: dot(fromCamera, this.right) * pixelsPerMetre + this.canvas.width / 2,
      y: (dot(fromCamera, this.down) + look.TOP_M * scale) * pixelsPerMetre,
      depth: dot(fromCamera, this.towards) * pixelsPerMetre,
      radius: radius * pixelsPerMetre,
      colour: blend(colour, [255, 255, 255], haze),
    };
  }

  /** Paint one piece of tube with round ends, between two points that `project` gave. */
  paint(start, end, solid) {
    const { depths } = this;
    const { data, width, height } = this.image;
    const { END_SETBACK, AMBIENT_LIGHT, FRONT_LIGHT, LEFT_LIGHT, TOP_LIGHT } = this.look;
    const widest = Math.max(start.radius, end.radius);
    const dx = end.x - start.x;
    const dy = end.y - start.y;
    const inverseLengthSquared = 1 / (dx * dx + dy * dy + 1e-9); // A piece that is seen end-on has no length.
    const left = Math.max(0, Math.floor(Math.min(start.x, end.x) - widest));
    const right = Math.min(width - 1, Math.max(start.x, end.x) + widest);
    const top = Math.max(0, Math.floor(Math.min(start.y, end.y) - widest));
    const bottom = Math.min(height - 1, Math.max(start.y, end.y) + widest);
    for (let row = top; row <= bottom; row++) {
      for (let column = left; column <= right; column++) {
        // The pixel is drawn as part of a sphere round the nearest point of the tube's axis.
        const along = clip(((column - start.x) * dx + (row - start.y) * dy) * inverseLengthSquared, 0, 1);
        const offsetX = column - start.x - along * dx;
        const offsetY = row - start.y - along * dy;
        const radius = start.radius + along * (end.radius - start.radius);
        const offsetZSquared = radius * radius - offsetX * offsetX - offsetY * offsetY;
        if (offsetZSquared <= 0) continue;
        const pixel = row * width + column;
        let light = 1;
        if (solid) {
          const offsetZ = Math.sqrt(offsetZSquared);
          let depth = start.depth + along * (end.depth - start.depth) + offsetZ;
          if (along === 0 || along === 1) depth -= END_SETBACK * radius;
          if (depth <= depths[pixel]) continue;
          depths[pixel] = depth;
          const directLight = (FRONT_LIGHT * offsetZ - LEFT_LIGHT * offsetX - TOP_LIGHT * offsetY) / radius;
          light = Math.min(1, AMBIENT_LIGHT + directLight);
        }
        for (let channel = 0; channel < 3; channel++) {
          const colour = start.colour[channel] + along * (end.colour[channel] - start.colour[channel]);
          data[4 * pixel + channel] = light * colour; // A pixel has four bytes, of which the last is its opacity.
        }
      }
    }
  }
}
