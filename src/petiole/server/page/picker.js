// Which point shows where on the screen, for one position of the camera.

export class Picker {
  /** `colours` hold each point's opacity. Cells are as wide as a drawn point, so that surfaces are closed. */
  constructor(xyz, colours, camera, cell) {
    const [columns, rows] = [camera.width, camera.height].map((side) => Math.ceil(side / cell));
    Object.assign(this, { cell, columns, rows });
    this.points = new Int32Array(columns * rows).fill(-1);
    this.nearness = new Float32Array(columns * rows).fill(-Infinity);
    const [across, down, near] = camera.projection;
    const seen = (row, at) => row[0] * xyz[at] + row[1] * xyz[at + 1] + row[2] * xyz[at + 2] + row[3];
    for (let point = 0; point < xyz.length / 3; point++) {
      const index = this.#index(
        Math.floor(seen(across, 3 * point) / cell),
        Math.floor(seen(down, 3 * point) / cell),
      );
      if (index < 0 || !colours[4 * point + 3] || seen(near, 3 * point) <= this.nearness[index]) continue;
      this.nearness[index] = seen(near, 3 * point);
      this.points[index] = point;
    }
  }

  /** The foremost of the points that show closest to a pixel, within `radius`; -1 if there is none. */
  at(x, y, radius) {
    const [column, row] = [Math.floor(x / this.cell), Math.floor(y / this.cell)];
    for (let reach = 1; reach <= Math.max(radius / this.cell, 1); reach++) {
      let best = -1;
      for (let dy = -reach; dy <= reach; dy++) {
        for (let dx = -reach; dx <= reach; dx++) {
          const index = Math.hypot(dx, dy) <= reach ? this.#index(column + dx, row + dy) : -1;
          if (this.nearness[index] > (this.nearness[best] ?? -Infinity)) best = index;
        }
      }
      if (best >= 0) return this.points[best];
    }
    return -1;
  }

  /** For each leaf that shows, from the largest, [leaf, x, y] of a pixel in the middle of what shows. */
  anchors(leaves) {
    const shown = new Map();
    this.points.forEach((point, index) => {
      const leaf = leaves[point];
      if (!leaf) return;
      if (!shown.has(leaf)) shown.set(leaf, []);
      shown.get(leaf).push([index % this.columns, Math.floor(index / this.columns)]);
    });
    return [...shown]
      .sort((a, b) => b[1].length - a[1].length)
      .map(([leaf, cells]) => {
        const [x, y] = [0, 1].map((k) => cells.reduce((sum, cell) => sum + cell[k], 0) / cells.length);
        const away = (cell) => (cell[0] - x) ** 2 + (cell[1] - y) ** 2;
        const middle = cells.reduce((best, cell) => (away(cell) < away(best) ? cell : best));
        return [leaf, ...middle.map((index) => (index + 0.5) * this.cell)];
      });
  }

  #index(column, row) {
    return column >= 0 && column < this.columns && row >= 0 && row < this.rows
      ? row * this.columns + column
      : -1;
  }
}
