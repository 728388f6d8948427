// Draws points with WebGL. They have no normals, so a second pass shades whatever lies behind its neighbours.

const DEPTH = 64; // The range of depths, in view coordinates.

const DISCS = [
  `layout(location = 0) in vec3 position;
   layout(location = 1) in vec4 colour;
   uniform mat4 toClip;
   uniform float size;
   flat out vec3 tint;
   void main() {
     vec4 place = toClip * vec4(position, 1);
     gl_Position = vec4(place.xy, colour.a > 0. ? clamp(place.z, -.999, .999) : 2., 1);
     gl_PointSize = size;
     tint = colour.rgb;
   }`,
  `flat in vec3 tint;
   out vec4 pixel;
   void main() {
     if (length(gl_PointCoord - .5) > .51) discard;
     pixel = vec4(tint, 1);
   }`,
];

const SHADING = [
  `void main() { gl_Position = vec4(gl_VertexID == 1 ? 3 : -1, gl_VertexID == 2 ? 3 : -1, 0, 1); }`,
  `uniform highp sampler2D colours, depths;
   uniform float reach, steepness;
   out vec4 pixel;
   void main() {
     ivec2 here = ivec2(gl_FragCoord.xy), last = textureSize(depths, 0) - 1;
     pixel = texelFetch(colours, here, 0);
     if (pixel.a == 0.) return;
     float depth = texelFetch(depths, here, 0).r, behind = 0.;
     for (int k = 0; k < 8; k++) {
       float away = reach * (k % 2 == 0 ? 1. : 2.), angle = float(k) * .7854;
       ivec2 there = clamp(here + ivec2(round(away * vec2(cos(angle), sin(angle)))), ivec2(0), last);
       float slope = max(depth - texelFetch(depths, there, 0).r, 0.) * steepness / away;
       behind += slope / (slope + 2.5) / 8.;
     }
     pixel.rgb *= 1.08 - .95 * min(behind, .6);
   }`,
];

export class Renderer {
  constructor(gl) {
    this.gl = gl;
    [this.discs, this.shading] = [DISCS, SHADING].map((sources) => this.#program(sources));
    [this.positions, this.colours] = [gl.createBuffer(), gl.createBuffer()];
    this.target = gl.createFramebuffer();
    this.textures = [];
  }

  setPositions(xyz) {
    this.#fill(0, this.positions, xyz, 3, this.gl.FLOAT);
  }

  setColours(rgba) {
    this.#fill(1, this.colours, rgba, 4, this.gl.UNSIGNED_BYTE);
  }

  /** Draw the first `count` points as discs that are `size` pixels wide. */
  draw(camera, count, size) {
    const { gl } = this,
      { width, height } = camera,
      density = Math.min(devicePixelRatio, 2);
    this.#resize(Math.round(width * density), Math.round(height * density));
    const [across, down, near] = camera.projection;
    const toClip = [
      across.map((part, k) => (2 * part) / width - (k === 3)),
      down.map((part, k) => (k === 3) - (2 * part) / height),
      near.map((part) => (-2 * part) / camera.scale / DEPTH),
      [0, 0, 0, 1],
    ];

    gl.bindFramebuffer(gl.FRAMEBUFFER, this.target);
    gl.enable(gl.DEPTH_TEST);
    gl.clear(gl.COLOR_BUFFER_BIT | gl.DEPTH_BUFFER_BIT);
    gl.useProgram(this.discs);
    gl.uniformMatrix4fv(gl.getUniformLocation(this.discs, "toClip"), true, toClip.flat());
    gl.uniform1f(gl.getUniformLocation(this.discs, "size"), size * density);
    gl.drawArrays(gl.POINTS, 0, count);

    gl.bindFramebuffer(gl.FRAMEBUFFER, null);
    gl.disable(gl.DEPTH_TEST);
    gl.useProgram(this.shading);
    gl.uniform1i(gl.getUniformLocation(this.shading, "depths"), 1);
    gl.uniform1f(gl.getUniformLocation(this.shading, "reach"), Math.max(0.7 * size, 1.5) * density);
    gl.uniform1f(gl.getUniformLocation(this.shading, "steepness"), DEPTH * camera.scale * density);
    gl.drawArrays(gl.TRIANGLES, 0, 3);
  }

  #program(sources) {
    const { gl } = this,
      program = gl.createProgram();
    [gl.VERTEX_SHADER, gl.FRAGMENT_SHADER].forEach((type, k) => {
      const shader = gl.createShader(type);
      gl.shaderSource(shader, `#version 300 es\nprecision highp float;\n${sources[k]}`);
      gl.compileShader(shader);
      gl.attachShader(program, shader);
    });
    gl.linkProgram(program);
    return program;
  }

  #fill(location, buffer, values, width, type) {
    const { gl } = this;
    gl.bindBuffer(gl.ARRAY_BUFFER, buffer);
    // The shading pass reads three vertices, however few points there are.
    gl.bufferData(gl.ARRAY_BUFFER, Math.max(values.byteLength, 64), gl.STATIC_DRAW);
    gl.bufferSubData(gl.ARRAY_BUFFER, 0, values);
    gl.enableVertexAttribArray(location);
    gl.vertexAttribPointer(location, width, type, true, 0, 0);
  }

  #resize(width, height) {
    const { gl } = this;
    if (this.textures.length && gl.canvas.width === width && gl.canvas.height === height) return;
    Object.assign(gl.canvas, { width, height });
    gl.viewport(0, 0, width, height);
    gl.bindFramebuffer(gl.FRAMEBUFFER, this.target);
    for (const texture of this.textures) gl.deleteTexture(texture);
    const attachments = [
      [gl.COLOR_ATTACHMENT0, gl.RGBA8],
      [gl.DEPTH_ATTACHMENT, gl.DEPTH_COMPONENT24],
    ];
    this.textures = attachments.map(([attachment, format], unit) => {
      const texture = gl.createTexture();
      gl.activeTexture(gl.TEXTURE0 + unit);
      gl.bindTexture(gl.TEXTURE_2D, texture);
      gl.texStorage2D(gl.TEXTURE_2D, 1, format, width, height);
      gl.texParameteri(gl.TEXTURE_2D, gl.TEXTURE_MIN_FILTER, gl.NEAREST);
      gl.texParameteri(gl.TEXTURE_2D, gl.TEXTURE_MAG_FILTER, gl.NEAREST);
      gl.framebufferTexture2D(gl.FRAMEBUFFER, attachment, gl.TEXTURE_2D, texture, 0);
      return texture;
    });
  }
}
