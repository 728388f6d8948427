// A plant's sample of points, unpacked, with a normal, a size and a colour for each.

const NO_CONFIDENCE = 255;
const FINE_RADIUS = 6; // Larger discs are held back, or a sparse plant would be a heap of blobs.
const rgb = (hex) => [1, 3, 5].map((at) => parseInt(hex.slice(at, at + 2), 16));

const LEAF_COLOURS = [
  "#3fae6a",
  "#4a90d9",
  "#f2b134",
  "#e2665c",
  "#9a72cf",
  "#35bdb8",
  "#a9cc45",
  "#ee8a3c",
  "#e57fb5",
  "#5b6ee1",
  "#1f8a70",
  "#d9cf4a",
  "#b85490",
  "#7cc4ee",
].map(rgb);
const leafColour = (id) => LEAF_COLOURS[(id - 1) % LEAF_COLOURS.length];

const GREY = rgb("#c9ccc6");
const QUIET_COLOURS = new Map([
  ["soil", rgb("#c4b5a3")],
  ["stem", rgb("#8b9474")],
  ["leaf", GREY],
]);
const CONFIDENCE_STOPS = [
  [0.5, "#c2281f"],
  [0.65, "#f0803c"],
  [0.8, "#f7d774"],
  [0.9, "#9ccbe0"],
  [1, "#3f7fbf"],
].map(([level, hex]) => ({ level, colour: rgb(hex) }));

const blend = (from, to, share) => from.map((channel, index) => channel + (to[index] - channel) * share);

const CONFIDENCE_COLOURS = Array.from({ length: NO_CONFIDENCE }, (_, step) => {
  const level = step / (NO_CONFIDENCE - 1);
  const above = CONFIDENCE_STOPS.findIndex((stop) => stop.level >= level);
  const [low, high] = [CONFIDENCE_STOPS[above - 1], CONFIDENCE_STOPS[above]];
  return low ? blend(low.colour, high.colour, (level - low.level) / (high.level - low.level)) : high.colour;
});

/** Points around the origin, z up, in steps of the grid. samples.py defines the packed layout. */
class Points {
  constructor({ points, leaf_ids, classes, spacing }, most = Infinity) {
    const packed = points.slice(0, Math.floor(most / 3) * 32);
    const text = atob(packed);
    const bytes = new DataView(new ArrayBuffer(text.length));
    for (let at = 0; at < text.length; at++) bytes.setUint8(at, text.charCodeAt(at));

    this.count = text.length / 8;
    this.spacing = Math.max(spacing * Math.sqrt(points.length / packed.length), 1);
    this.xyz = new Float32Array(3 * this.count);
    this.leaf = new Int32Array(this.count);
    this.label = new Uint8Array(this.count);
    this.confidence = new Uint8Array(this.count);
    for (let i = 0; i < this.count; i++) {
      const position = bytes.getUint32(8 * i, true);
      for (let axis = 0; axis < 3; axis++) this.xyz[3 * i + axis] = (position >> (10 * axis)) & 1023;
      this.leaf[i] = leaf_ids[bytes.getUint16(8 * i + 4, true) - 1] ?? 0;
      this.label[i] = bytes.getUint8(8 * i + 6);
      this.confidence[i] = bytes.getUint8(8 * i + 7);
    }
    const present = new Set(this.label);
    this.classes = classes.filter(({ value }) => present.has(value));
    Object.assign(this, surface(this.xyz, this.spacing));
    this.centre();
  }

  centre() {
    const size = [0, 0, 0];
    this.xyz.forEach((value, at) => (size[at % 3] = Math.max(size[at % 3], value)));
    this.xyz.forEach((value, at) => (this.xyz[at] = value - size[at % 3] / 2));
  }

  /** The colour of a class where the colouring does not give its points their own. */
  classColour({ name, colour }, colouring) {
    return (colouring === "leaf" && QUIET_COLOURS.get(name)) || rgb(colour);
  }

  /** Red, green and blue of each point. If a leaf is chosen, everything else is pale. */
  colours(colouring, chosenLeaf = 0) {
    const ofClass = new Map(this.classes.map((one) => [one.value, this.classColour(one, colouring)]));
    const pick = {
      organ: (i) => ofClass.get(this.label[i]),
      leaf: (i) => (this.leaf[i] ? leafColour(this.leaf[i]) : ofClass.get(this.label[i])),
      confidence: (i) => CONFIDENCE_COLOURS[this.confidence[i]],
    }[colouring];
    const colours = new Uint8Array(3 * this.count);
    for (let i = 0; i < this.count; i++) {
      const colour = pick(i) ?? GREY;
      colours.set(
        chosenLeaf && this.leaf[i] !== chosenLeaf ? blend(colour, [240, 242, 238], 0.8) : colour,
        3 * i,
      );
    }
    return colours;
  }
}

/** Each point's normal, and the radius that closes the gaps to its neighbours, from the 27 cells around it. */
function surface(xyz, spacing) {
  const cellSize = 2 * spacing;
  const side = Math.ceil(1024 / cellSize) + 3;
  const index = (value) => Math.floor(value / cellSize) + 1;
  const cells = new Map();
  for (let at = 0; at < xyz.length; at += 3) {
    const [x, y, z] = [xyz[at], xyz[at + 1], xyz[at + 2]];
    const key = (index(x) * side + index(y)) * side + index(z);
    if (!cells.has(key)) cells.set(key, { members: [], moments: Array(10).fill(0) });
    const { members, moments } = cells.get(key);
    members.push(at);
    [1, x, y, z, x * x, y * y, z * z, x * y, x * z, y * z].forEach((term, k) => (moments[k] += term));
  }
  const steps = [-1, 0, 1];
  const around = steps.flatMap((x) => steps.flatMap((y) => steps.map((z) => (x * side + y) * side + z)));
  const normals = new Float32Array(xyz.length),
    radii = new Float32Array(xyz.length / 3);
  for (const [key, { members }] of cells) {
    const sums = Array(10).fill(0);
    for (const step of around) {
      const moments = cells.get(key + step)?.moments;
      if (moments) for (let k = 0; k < 10; k++) sums[k] += moments[k];
    }
    const { normal, area } = patch(sums.map((sum) => sum / sums[0]));
    const closing = 1.3 * clamp(Math.sqrt(area / Math.max(sums[0] - 2, 1)), 0.6 * spacing, 2 * spacing);
    const radius = Math.min(closing, Math.sqrt(closing * FINE_RADIUS));
    for (const at of members) {
      normals.set(normal, at);
      radii[at / 3] = radius;
    }
  }
  return { normals, radii };
}

/** A flat patch from its points' mean moments. The adjugate of their covariance holds its normal and its area. */
function patch([, x, y, z, xx, yy, zz, xy, xz, yz]) {
  const floor = 0.01;
  const [a, b, c] = [xx - x * x + floor, yy - y * y + floor, zz - z * z + floor];
  const [d, e, f] = [xy - x * y, xz - x * z, yz - y * z];
  const rows = [
    [b * c - f * f, e * f - d * c, d * f - e * b],
    [e * f - d * c, a * c - e * e, d * e - a * f],
    [d * f - e * b, d * e - a * f, a * b - d * d],
  ];
  const start = rows[[0, 1, 2].reduce((best, k) => (rows[k][k] > rows[best][best] ? k : best))];
  const normal = rows.map((row) => row[0] * start[0] + row[1] * start[1] + row[2] * start[2]);
  const length = Math.hypot(...normal);
  return {
    normal: normal.map((part) => part / length),
    area: 12 * Math.sqrt(rows[0][0] + rows[1][1] + rows[2][2]),
  };
}
