// Draws points as small lit discs, without WebGL, so that a report works on any machine and in any number.

const HOME_VIEW = { yaw: 0.5, pitch: 0.45, zoom: 1, panX: 0, panY: 0 };
const LIGHT = [-0.35, -0.6, 0.72];
const RING = Array.from({ length: 8 }, (_, k) => [Math.cos((k * Math.PI) / 4), Math.sin((k * Math.PI) / 4)]);

/** Each (x, y, z) of a list as seen from a view: right, down, and towards the eye. */
function turned(xyz, { yaw, pitch }) {
  const [cosYaw, sinYaw, cosPitch, sinPitch] = [
    Math.cos(yaw),
    Math.sin(yaw),
    Math.cos(pitch),
    Math.sin(pitch),
  ];
  const seen = new Float32Array(xyz.length);
  for (let at = 0; at < xyz.length; at += 3) {
    const away = sinYaw * xyz[at] + cosYaw * xyz[at + 1];
    seen[at] = cosYaw * xyz[at] - sinYaw * xyz[at + 1];
    seen[at + 1] = -sinPitch * away - cosPitch * xyz[at + 2];
    seen[at + 2] = -cosPitch * away + sinPitch * xyz[at + 2];
  }
  return seen;
}

/** The middle, width and height of points as seen from a view. */
function outline(points, view) {
  const seen = turned(points.xyz, view);
  let [left, right, top, bottom] = [Infinity, -Infinity, Infinity, -Infinity];
  for (let at = 0; at < seen.length; at += 3) {
    left = Math.min(left, seen[at]);
    right = Math.max(right, seen[at]);
    top = Math.min(top, seen[at + 1]);
    bottom = Math.max(bottom, seen[at + 1]);
  }
  const margin = 2 * points.spacing;
  return {
    x: (left + right) / 2,
    y: (top + bottom) / 2,
    width: right - left + margin,
    height: bottom - top + margin,
  };
}

/** One picture of some points: which point each pixel shows, and how near it is. */
class Frame {
  /** `fitted` is the outline that fills the frame at a zoom of 1. */
  constructor(points, view, fitted, width, height) {
    const scale = view.zoom * Math.min(width / fitted.width, height / fitted.height);
    Object.assign(this, { points, width, height, scale });
    this.normals = turned(points.normals, view);
    this.places = turned(points.xyz, view);
    for (let at = 0; at < this.places.length; at += 3) {
      this.places[at] = (this.places[at] - fitted.x) * scale + width * (0.5 + view.panX);
      this.places[at + 1] = (this.places[at + 1] - fitted.y) * scale + height * (0.5 + view.panY);
      this.places[at + 2] *= scale;
    }
    this.nearness = new Float32Array(width * height).fill(-Infinity);
    this.owner = new Int32Array(width * height).fill(-1);
    for (let point = 0; point < points.count; point++) this.addDisc(point);
  }

  /** A disc lies in its surface, but is never seen so edge-on that it vanishes. */
  addDisc(point) {
    const { places, normals, width, height, nearness, owner } = this;
    const radius = Math.max(this.points.radii[point] * this.scale, 1.3);
    const x = places[3 * point],
      y = places[3 * point + 1],
      z = places[3 * point + 2];
    const facing = normals[3 * point + 2];
    const tilt = (facing < 0 ? 1 : -1) / Math.max(Math.abs(facing), 0.5);
    const slopeX = normals[3 * point] * tilt,
      slopeY = normals[3 * point + 1] * tilt;
    const left = Math.max(Math.ceil(x - radius), 0),
      right = Math.min(x + radius, width - 1);
    const bottom = Math.min(y + radius, height - 1);
    for (let row = Math.max(Math.ceil(y - radius), 0); row <= bottom; row++) {
      for (let column = left; column <= right; column++) {
        const dx = column - x,
          dy = row - y,
          dz = slopeX * dx + slopeY * dy;
        const reach = (dx * dx + dy * dy + dz * dz) / radius;
        const near = z + dz - 0.3 * reach,
          pixel = row * width + column;
        if (reach <= radius && near > nearness[pixel]) {
          nearness[pixel] = near;
          owner[pixel] = point;
        }
      }
    }
  }

  /** The leaf at a pixel; 0 if there is none. */
  leafAt(x, y) {
    const [column, row] = [Math.round(x), Math.round(y)];
    const inside = column >= 0 && column < this.width;
    return (inside && this.points.leaf[this.owner[row * this.width + column]]) || 0;
  }

  /** How much light each point gets, from either side. */
  lighting() {
    const { normals } = this;
    return new Float32Array(this.points.count).map((_, point) => {
      const at = 3 * point;
      const cosine = LIGHT[0] * normals[at] + LIGHT[1] * normals[at + 1] + LIGHT[2] * normals[at + 2];
      return 0.72 + 0.36 * Math.abs(cosine);
    });
  }

  /** Fill a canvas. A pixel is shaded by whatever stands close by and well in front of it. */
  paint(canvas, colours) {
    const { width, height, owner, nearness } = this;
    const light = this.lighting();
    const reach = Math.max(width, height) / 160;
    const offsets = Int32Array.from(RING, ([dx, dy], k) => {
      const distance = Math.max(1, k % 2 ? reach : reach / 3);
      return Math.round(dy * distance) * width + Math.round(dx * distance);
    });
    const gap = 2 * Math.max(1.5 * this.points.spacing * this.scale, reach);
    const image = new ImageData(width, height),
      { data } = image;
    for (let pixel = 0; pixel < owner.length; pixel++) {
      const point = owner[pixel];
      if (point < 0) continue;
      let hidden = 0;
      for (let k = 0; k < offsets.length; k++) {
        const other = Math.min(Math.max(pixel + offsets[k], 0), owner.length - 1);
        hidden += Math.min(Math.max((nearness[other] - nearness[pixel]) / gap - 0.6, 0), 1);
      }
      const shade = light[point] * (1 - (0.6 * hidden) / offsets.length);
      for (let channel = 0; channel < 3; channel++)
        data[4 * pixel + channel] = colours[3 * point + channel] * shade;
      data[4 * pixel + 3] = 255;
    }
    Object.assign(canvas, { width, height }).getContext("2d").putImageData(image, 0, 0);
  }

  /** For each leaf that shows, the [id, x, y] of the point nearest to the middle of what shows. */
  leafAnchors() {
    const shown = new Map();
    this.points.leaf.forEach((leaf, point) => {
      const place = [this.places[3 * point], this.places[3 * point + 1]];
      if (!leaf || this.leafAt(...place) !== leaf) return;
      if (!shown.has(leaf)) shown.set(leaf, []);
      shown.get(leaf).push(place);
    });
    const largestFirst = [...shown].sort(([, a], [, b]) => b.length - a.length);
    return largestFirst.map(([leaf, places]) => {
      const [x, y] = [0, 1].map(
        (axis) => places.reduce((sum, place) => sum + place[axis], 0) / places.length,
      );
      const distance = (place) => (place[0] - x) ** 2 + (place[1] - y) ** 2;
      return [leaf, ...places.reduce((best, place) => (distance(place) < distance(best) ? place : best))];
    });
  }
}
