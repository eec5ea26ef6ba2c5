// One demonstration's signals: a stack of Plotly charts that zoom together.

// Times and values come as one block of 32-bit floats: the times, then each drawn channel.
// Point i is data row i * stride, and the last point is the last row.
class Samples {
  constructor({ signals: { stride, points, block }, rows }) {
    const bytes = Uint8Array.from(atob(block.bdata), (character) => character.charCodeAt(0));
    const floats = new Float32Array(bytes.buffer);
    this.channel = (index) => floats.subarray((index + 1) * points, (index + 2) * points);
    this.times = floats.subarray(0, points);
    this.rows = Array.from(this.times, (_, i) => Math.min(i * stride, rows.at(-1) - 1));
  }

  // The half-open range of points that covers a span of time.
  covering([from, to]) {
    const first = Math.max(this.times.findLastIndex((time) => time <= from), 0);
    return [first, this.times.findLastIndex((time) => time < to) + 2];
  }
}

function interpolate(at, xs, ys) {
  const after = xs.findIndex((x) => x > at);
  if (after <= 0) return ys.at(after);
  const share = (at - xs[after - 1]) / (xs[after] - xs[after - 1]);
  return ys[after - 1] + share * (ys[after] - ys[after - 1]);
}

class Signals {
  constructor(onZoom) {
    this.onZoom = onZoom;
    this.switches = [...document.querySelectorAll("#panels input")];
    this.charts = [...document.querySelectorAll("#charts .chart")];
    for (const input of [...this.switches, byId("relative")]) input.onchange = () => this.#draw();
    byId("whole").onclick = () => this.zoom(this.whole);
    byId("pan").oninput = ({ target: { valueAsNumber: from } }) =>
      this.zoom([from, from + this.view[1] - this.view[0]]);
  }

  show(demo) {
    this.samples = demo.signals && new Samples(demo);
    this.clock = this.samples ?? demo;
    this.whole = [0, demo.times.at(-1)];
    byId("panels").hidden = !this.samples;
    byId("no-signals").hidden = Boolean(this.samples);
    this.zoom(demo.skills.length > MOST_CUTS ? [0, demo.times[MOST_CUTS / 3]] : this.whole);
  }

  rowAt(time) { return Math.round(interpolate(time, this.clock.times, this.clock.rows)); }
  timeAt(row) { return interpolate(row, this.clock.rows, this.clock.times); }

  zoom(view) {
    this.view = view;
    byId("zoomed").hidden = view === this.whole;
    Object.assign(byId("pan"), { max: this.whole[1] - (view[1] - view[0]), value: view[0] });
    this.#draw();
    this.onZoom();
  }

  #draw() {
    const visible = this.switches.map((input) => Boolean(this.samples) && input.checked);
    const share = clamp(620 / visible.filter(Boolean).length, 110, 260);
    REPORT.panels.forEach(({ figure, first }, index) => {
      const chart = this.charts[index];
      chart.parentElement.hidden = !visible[index];
      if (!visible[index]) return;
      const points = this.samples.covering(this.view);
      const data = figure.data.map((line, i) => {
        const values = this.samples.channel(first + i).subarray(...points);
        const y = byId("relative").checked ? values.map((value) => value - values[0]) : values;
        return { ...line, x: this.samples.times.subarray(...points), y };
      });
      const height = Math.max(share, 52 + 19 * data.length); // Room for the whole legend.
      const layout = structuredClone(figure.layout);
      layout.xaxis.range = [...this.view];
      chart.style.height = `${height}px`;
      Plotly.react(chart, data, { ...layout, height }, { ...PLOT_CONFIG, doubleClick: "autosize" });
      chart.removeAllListeners("plotly_relayout");
      chart.on("plotly_relayout", (change) => {
        if (change["xaxis.autorange"]) this.zoom(this.whole);
        else if ("xaxis.range[0]" in change) this.zoom([...chart.layout.xaxis.range]);
      });
    });
  }
}
