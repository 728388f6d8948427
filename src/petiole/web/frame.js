// One picture of some points. It needs no WebGL, so it works on any machine, and in any number on a page.

const AROUND = Array.from({ length: 8 }, (_, k) => ({ angle: (k * Math.PI) / 4, steps: 1 + (k % 2) }));
const BULGE = 0.6; // In radii, how far the middle of a disc stands out, so that neighbours meet halfway.

/** Which point each pixel shows, and how near it is. The picture has a margin, so that no disc is cut. */
export class Frame {
  /**
   * The first `count` points of a cloud, as a camera sees them at `density` pixels to each of its own.
   * `colours` hold the red, green, blue and opacity of each point.
   */
  constructor({ xyz, spacing }, colours, camera, count, density) {
    const gap = spacing * Math.sqrt(xyz.length / 3 / count) * camera.scale;
    // Discs close the gaps between points, but grow more slowly than those, or a sparse plant would be blobs.
    this.radius = (density * Math.min(Math.max(2.2 * gap, 1.8), 5 + gap, 28)) / 2;
    this.reach = Math.max(1.4 * this.radius, 1.5 * density);
    this.margin = Math.ceil(2 * this.reach) + 1;
    [this.width, this.height] = [camera.width, camera.height].map((side) => Math.round(side * density));
    this.stride = this.width + 2 * this.margin;
    Object.assign(this, { colours, density });
    this.owner = new Int32Array(this.stride * (this.height + 2 * this.margin)).fill(-1);
    this.nearness = new Float32Array(this.owner.length).fill(-Infinity);
    this.#addDiscs(xyz, count, camera);
  }

  /** Fill a canvas. Points have no normals, so a pixel is shaded by whatever stands close by in front of it. */
  paint(canvas) {
    const { width, height, owner, nearness, colours, stride, reach } = this;
    const offsets = Int32Array.from(AROUND, ({ angle, steps }) => {
      const [dx, dy] = [Math.cos(angle), Math.sin(angle)].map((part) => Math.round(part * steps * reach));
      return dy * stride + dx;
    });
    const halfShade = Float32Array.from(AROUND, ({ steps }) => 2.5 * steps * reach);
    const image = new ImageData(width, height);
    const { data } = image;
    for (let row = 0; row < height; row++) {
      for (let column = 0, pixel = this.#index(0, row); column < width; column++, pixel++) {
        const point = owner[pixel];
        if (point < 0) continue;
        let behind = 0;
        for (let k = 0; k < offsets.length; k++) {
          const rise = nearness[pixel + offsets[k]] - nearness[pixel];
          if (rise > 0) behind += rise / (rise + halfShade[k]);
        }
        const light = 1.08 - 0.95 * Math.min(behind / offsets.length, 0.6);
        const at = 4 * (row * width + column);
        for (let channel = 0; channel < 3; channel++)
          data[at + channel] = light * colours[4 * point + channel];
        data[at + 3] = 255;
      }
    }
    Object.assign(canvas, { width, height }).getContext("2d").putImageData(image, 0, 0);
  }

  /** The foremost of the points that show closest to a place, within `radius`; -1 if there is none. */
  pointAt(x, y, radius) {
    const [column, row, farthest] = [x, y, radius].map((length) => Math.round(length * this.density));
    const step = Math.ceil(this.radius);
    for (let reach = step; reach <= Math.max(farthest, step); reach += step) {
      let best = -1;
      for (let v = Math.max(row - reach, 0); v <= Math.min(row + reach, this.height - 1); v += step) {
        for (let u = Math.max(column - reach, 0); u <= Math.min(column + reach, this.width - 1); u += step) {
          const pixel = this.#index(u, v);
          const isNearer = this.nearness[pixel] > (this.nearness[best] ?? -Infinity);
          if (isNearer && Math.hypot(u - column, v - row) <= reach) best = pixel;
        }
      }
      if (best >= 0) return this.owner[best];
    }
    return -1;
  }

  /** For each of the points' `ids` that shows, from the largest, [id, x, y] in the middle of what shows. */
  anchors(ids) {
    const shown = new Map();
    const step = Math.ceil(3 * this.density);
    for (let row = 0; row < this.height; row += step) {
      for (let column = 0; column < this.width; column += step) {
        const id = ids[this.owner[this.#index(column, row)]];
        if (!id) continue;
        if (!shown.has(id)) shown.set(id, []);
        shown.get(id).push([column, row]);
      }
    }
    const largestFirst = [...shown].sort(([, a], [, b]) => b.length - a.length);
    return largestFirst.map(([id, places]) => {
      const [x, y] = [0, 1].map((k) => places.reduce((sum, place) => sum + place[k], 0) / places.length);
      const distance = (place) => (place[0] - x) ** 2 + (place[1] - y) ** 2;
      return [id, ...places.reduce((best, place) => (distance(place) < distance(best) ? place : best))];
    });
  }

  #index(column, row) {
    return (row + this.margin) * this.stride + column + this.margin;
  }

  #addDiscs(xyz, count, camera) {
    const { owner, nearness, colours, radius, width, height } = this;
    const [offsets, sinks] = this.#disc();
    const [across, down, near] = camera.projection.map((row) =>
      Float64Array.from(row, (v) => v * this.density),
    );
    for (let point = 0; point < count; point++) {
      if (!colours[4 * point + 3]) continue;
      const x = xyz[3 * point];
      const y = xyz[3 * point + 1];
      const z = xyz[3 * point + 2];
      const column = Math.floor(across[0] * x + across[1] * y + across[2] * z + across[3]);
      const row = Math.floor(down[0] * x + down[1] * y + down[2] * z + down[3]);
      if (column < -radius || column > width + radius || row < -radius || row > height + radius) continue;
      const middle = this.#index(column, row);
      const top = near[0] * x + near[1] * y + near[2] * z + near[3];
      for (let k = 0; k < offsets.length; k++) {
        const pixel = middle + offsets[k];
        if (top - sinks[k] <= nearness[pixel]) continue;
        nearness[pixel] = top - sinks[k];
        owner[pixel] = point;
      }
    }
  }

  /** The pixels of a disc from its middle, and how far each lies behind that. */
  #disc() {
    const { radius, stride } = this;
    const [offsets, sinks] = [[], []];
    const shift = radius < 1.2 ? 0.5 : 0; // The smallest disc is two pixels wide, and has none in its middle.
    for (let dy = -Math.ceil(radius); dy <= radius; dy++) {
      for (let dx = -Math.ceil(radius); dx <= radius; dx++) {
        const distance = Math.hypot(dx + shift, dy + shift);
        if (distance > radius) continue;
        offsets.push(dy * stride + dx);
        sinks.push((BULGE * distance ** 2) / radius);
      }
    }
    return [Int32Array.from(offsets), Float32Array.from(sinks)];
  }
}
