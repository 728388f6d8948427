// The large picture, which can be turned, and the small ones in the overview.

const VIEWS = {
  home: HOME_VIEW,
  side: { ...HOME_VIEW, pitch: 0 },
  top: { ...HOME_VIEW, yaw: 0, pitch: Math.PI / 2 },
};

class Viewer {
  constructor(canvas, onPick) {
    Object.assign(this, { canvas, points: null, view: { ...HOME_VIEW } });
    new ResizeObserver(() => this.redraw()).observe(canvas);
    canvas.addEventListener("pointerdown", (event) => {
      canvas.setPointerCapture(event.pointerId);
      this.drag = { x: event.clientX, y: event.clientY, distance: 0 };
    });
    canvas.addEventListener("pointermove", (event) => this.drag && this.dragTo(event));
    canvas.addEventListener("pointerup", ({ offsetX, offsetY }) => {
      const scale = canvas.width / canvas.clientWidth;
      if (this.frame && this.drag?.distance < 4) onPick(this.frame.leafAt(offsetX * scale, offsetY * scale));
    });
    canvas.addEventListener("lostpointercapture", () => (this.drag = null));
    canvas.addEventListener(
      "wheel",
      (event) => {
        event.preventDefault();
        this.zoomBy(Math.exp(-clamp(event.deltaY, -100, 100) / 500));
      },
      { passive: false },
    );
    canvas.addEventListener("keydown", (event) => this.press(event));
  }

  /** Show other points, or none. */
  load(points) {
    Object.assign(this, { points, frame: null });
    this.lookFrom("home");
  }

  lookFrom(name) {
    this.view = { ...VIEWS[name], zoom: 0.88 };
    this.fitted = this.points && outline(this.points, this.view);
    this.redraw();
  }

  colour(colouring, chosenLeaf) {
    this.colours = this.points?.colours(colouring, chosenLeaf);
    this.numbered = (leaf) => (chosenLeaf ? leaf === chosenLeaf : colouring === "leaf");
    this.redraw();
  }

  dragTo({ clientX: x, clientY: y, shiftKey }) {
    const [dx, dy] = [x - this.drag.x, y - this.drag.y];
    this.drag = { x, y, distance: this.drag.distance + Math.hypot(dx, dy) };
    if (!shiftKey) return this.turn(dx / 150, dy / 150);
    this.view.panX += dx / this.canvas.clientWidth;
    this.view.panY += dy / this.canvas.clientHeight;
    this.redraw({ moving: true });
  }

  press(event) {
    const turn = { ArrowLeft: [-0.2, 0], ArrowRight: [0.2, 0], ArrowUp: [0, -0.2], ArrowDown: [0, 0.2] }[
      event.key
    ];
    const zoom = { "+": 1.25, "=": 1.25, "-": 0.8 }[event.key];
    if (event.ctrlKey || event.metaKey || !(turn || zoom)) return;
    event.preventDefault();
    if (turn) this.turn(...turn);
    else this.zoomBy(zoom);
  }

  turn(yaw, pitch) {
    this.view.yaw += yaw;
    this.view.pitch = clamp(this.view.pitch + pitch, -Math.PI / 2, Math.PI / 2);
    this.redraw({ moving: true });
  }

  zoomBy(factor) {
    const { zoom, panX, panY } = this.view;
    const growth = clamp(zoom * factor, 0.3, 12) / zoom;
    Object.assign(this.view, { zoom: zoom * growth, panX: panX * growth, panY: panY * growth });
    this.redraw({ moving: true });
  }

  /** Draw at the next frame: coarsely while the view moves, then finely once it rests. */
  redraw({ moving = false } = {}) {
    cancelAnimationFrame(this.nextFrame);
    clearTimeout(this.rest);
    this.canvas.setAttribute("aria-busy", true);
    this.nextFrame = requestAnimationFrame(() => {
      this.draw(moving ? 1 : 2);
      if (moving) this.rest = setTimeout(() => this.redraw(), 150);
      else this.canvas.removeAttribute("aria-busy");
    });
  }

  draw(density) {
    const { canvas, points } = this;
    if (!points || !canvas.clientWidth) return;
    this.frame = new Frame(
      points,
      this.view,
      this.fitted,
      density * canvas.clientWidth,
      density * canvas.clientHeight,
    );
    this.frame.paint(canvas, this.colours);
    this.numberLeaves(density);
  }

  /** Write each leaf's number on it, unless it would cover another. */
  numberLeaves(density) {
    const pen = Object.assign(this.canvas.getContext("2d"), {
      font: `600 ${12 * density}px system-ui, sans-serif`,
      textAlign: "center",
      textBaseline: "middle",
      lineJoin: "round",
      lineWidth: 3 * density,
      strokeStyle: "#ffffffd8",
      fillStyle: "#1d2a22",
    });
    const written = [];
    for (const [leaf, x, y] of this.frame.leafAnchors()) {
      if (!this.numbered(leaf) || written.some(([u, v]) => Math.hypot(x - u, y - v) < 20 * density)) continue;
      written.push([x, y]);
      pen.strokeText(leaf, x, y);
      pen.fillText(leaf, x, y);
    }
  }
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
    const points = new Points(this.pictures.get(canvas), 6000);
    const frame = new Frame(points, HOME_VIEW, outline(points, HOME_VIEW), 128, 128);
    frame.paint(canvas, points.colours(this.colouring));
  }
}
