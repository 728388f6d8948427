// A camera without perspective that turns about the scan's up direction. It works in view coordinates.

const ANGLES = { home: [0.5, 0.4], side: [0, 0], top: [0, Math.PI / 2] };
const FITTED_POINTS = 20_000;

const dot = (a, b) => a[0] * b[0] + a[1] * b[1] + a[2] * b[2];
/** The sum of three vectors, each times its weight. */
const mix = (weights, [a, b, c]) => a.map((_, k) => dot(weights, [a[k], b[k], c[k]]));
const clamp = (value, low, high) => Math.min(Math.max(value, low), high);

/** The rotation that stands a scan upright, for a signed axis such as "-y". */
export function axisFrame(name) {
  const axis = "xyz".indexOf(name.at(-1));
  const sign = name[0] === "-" ? -1 : 1;
  const along = (k, length) => [0, 1, 2].map((j) => (j === k % 3 ? length : 0));
  return [along(axis + 1, 1), along(axis + 2, sign), along(axis, sign)];
}

export class Camera {
  frame = axisFrame("z");
  pivot = [0, 0, 0];
  yaw = 0;
  pitch = 0;
  reach = 1; // The length that the shorter side of the screen shows.
  width = 1;
  height = 1;
  inset = 0; // Pixels at the left that something else covers.

  /** Pixels to a unit of length. */
  get scale() {
    return Math.min(this.width, this.height) / this.reach;
  }

  /** The directions of right, down, and towards the eye. */
  get axes() {
    const [cosYaw, sinYaw] = [Math.cos(this.yaw), Math.sin(this.yaw)];
    const [cosPitch, sinPitch] = [Math.cos(this.pitch), Math.sin(this.pitch)];
    const upright = [
      [cosYaw, -sinYaw, 0],
      [-sinPitch * sinYaw, -sinPitch * cosYaw, -cosPitch],
      [-cosPitch * sinYaw, -cosPitch * cosYaw, sinPitch],
    ];
    return upright.map((axis) => mix(axis, this.frame));
  }

  /** Three rows that take (x, y, z, 1) to a pixel's column and row, and to its nearness in pixels. */
  get projection() {
    const { scale, pivot } = this;
    const middle = [this.width / 2, this.height / 2, 0];
    const scaled = this.axes.map((axis) => axis.map((part) => part * scale));
    return scaled.map((axis, k) => [...axis, middle[k] - dot(axis, pivot)]);
  }

  /** The column and row at which a place shows. */
  pixelOf(place) {
    return this.projection.slice(0, 2).map((row) => dot(row, place) + row[3]);
  }

  /** Look from a named direction at the wanted points but far strays, so that they `fill` a share of the view. */
  fit(xyz, direction, isWanted, fill = 0.84) {
    [this.yaw, this.pitch] = ANGLES[direction];
    const points = [];
    for (let point = 0; point < xyz.length / 3 && points.length < FITTED_POINTS; point++) {
      if (isWanted(point)) points.push(xyz.subarray(3 * point, 3 * point + 3));
    }
    const [count, { axes }] = [points.length, this];
    const ranges = axes.map((axis) => {
      const places = Float32Array.from(points, (place) => dot(axis, place)).sort();
      const [low, high] = [0.02, 0.98].map((share) => places[Math.floor(share * count)]);
      const kept = places.filter((place) => Math.abs(place - (low + high) / 2) <= high - low);
      return [kept[0] ?? 0, kept.at(-1) ?? 0];
    });
    const middles = ranges.map(([low, high]) => (low + high) / 2);
    this.pivot = mix(middles, axes);
    const [across, down] = ranges.map(([low, high]) => high - low);
    const scale = fill * Math.min((this.width - this.inset) / across, this.height / down);
    this.reach = Math.min(this.width, this.height) / scale || 1;
    this.pan(this.inset / 2, 0);
  }

  turn(yaw, pitch) {
    this.yaw += yaw;
    this.pitch = clamp(this.pitch + pitch, -Math.PI / 2, Math.PI / 2);
  }

  /** Move the picture by so many pixels. */
  pan(dx, dy) {
    const [right, down] = this.axes;
    this.pivot = this.pivot.map((part, k) => part - (dx * right[k] + dy * down[k]) / this.scale);
  }

  /** Magnify about a pixel. */
  zoom(factor, x = this.width / 2, y = this.height / 2) {
    const [dx, dy] = [x - this.width / 2, y - this.height / 2];
    this.pan(-dx, -dy);
    this.reach = clamp(this.reach / factor, 1e-3, 1e4);
    this.pan(dx, dy);
  }

  /** Turn about what lies as deep as this place from now on. The picture stays as it is. */
  focus(place) {
    const towards = this.axes[2];
    const depth = dot(towards, place) - dot(towards, this.pivot);
    this.pivot = this.pivot.map((part, k) => part + depth * towards[k]);
  }
}
