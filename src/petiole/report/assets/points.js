// A plant's sample of points, unpacked for the viewer, and the small pictures of the overview.

const { Viewer, drawSmall, pointColours, classColour, rgb, blend } = WEB;
const { CONFIDENCE_STOPS, GREY, NO_CONFIDENCE } = WEB;
const leafColour = WEB.numberColour;

const HALF_GRID = 512;

/** The first points of a picture, with z up. samples.py defines the packed layout. */
function unpacked({ points, leaf_ids, classes, spacing }, most = Infinity) {
  const packed = points.slice(0, Math.floor(most / 3) * 32);
  const bytes = new DataView(Uint8Array.from(atob(packed), (letter) => letter.charCodeAt(0)).buffer);
  const length = bytes.byteLength / 8;
  const labels = Uint8Array.from({ length }, (_, i) => bytes.getUint8(8 * i + 6));
  const present = new Set(labels);
  const step = (at) => (bytes.getUint32(8 * Math.floor(at / 3), true) >> (10 * (at % 3))) & 1023;
  return {
    xyz: Float32Array.from({ length: 3 * length }, (_, at) => step(at) / HALF_GRID - 1),
    spacing: Math.max(spacing * Math.sqrt(points.length / packed.length), 1) / HALF_GRID,
    labels,
    leaves: Int32Array.from({ length }, (_, i) => leaf_ids[bytes.getUint16(8 * i + 4, true) - 1] ?? 0),
    confidence: Uint8Array.from({ length }, (_, i) => bytes.getUint8(8 * i + 7)),
    classes: classes.filter(({ value }) => present.has(value)),
  };
}

/** Small pictures, each drawn only when it comes into sight. */
class Thumbnails {
  constructor(colouring) {
    this.colouring = colouring;
    this.pictures = new Map();
    this.watcher = new IntersectionObserver((entries) => {
      for (const { target, isIntersecting } of entries) if (isIntersecting) this.draw(target);
    });
  }

  add(picture, name) {
    const canvas = html("canvas", { width: 1, height: 1, role: "img", "aria-label": name });
    this.pictures.set(canvas, picture);
    this.watcher.observe(canvas);
    return canvas;
  }

  colour(colouring) {
    this.colouring = colouring;
    for (const canvas of this.pictures.keys()) this.watcher.observe(canvas);
  }

  draw(canvas) {
    this.watcher.unobserve(canvas);
    const points = unpacked(this.pictures.get(canvas), 6000);
    drawSmall(canvas, points, pointColours(points, this.colouring), 128);
  }
}
