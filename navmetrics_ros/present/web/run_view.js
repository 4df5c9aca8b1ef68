"use strict";
// Draws the map, the charts and the slider of a run view. `maps` holds the images that it may name.
const drawRunView = (() => {
  const SPEED_BANDS = 5;
  const SMALLEST_M = 4; // a run that never moved still needs its surroundings
  const known = (value) => value !== null && value !== undefined;
  const distance = (a, b) => Math.hypot(a[0] - b[0], a[1] - b[1]);
  const fixed = (value, digits) => value.toFixed(digits).replace(/^-(?=[0.]+$)/, "").replace("-", "−");

  function add(parent, name, attributes = {}, text = "") {
    const drawn = name === "svg" || parent instanceof SVGElement;
    const child = document.createElementNS(`http://www.w3.org/${drawn ? "2000/svg" : "1999/xhtml"}`, name);
    for (const [key, value] of Object.entries(attributes)) child.setAttribute(key, value);
    child.textContent = text;
    return parent.appendChild(child);
  }

  function points(steps_cm) {
    const found = [];
    for (let i = 0, x = 0, y = 0; i < steps_cm.length; i += 2) {
      found.push([(x += steps_cm[i]) / 100, (y += steps_cm[i + 1]) / 100]);
    }
    return found;
  }

  function samplesOf({ time_s, x, y, yaw, speed_m_s, clearance_m }) {
    const sample = (time, i) => {
      const at = known(x[i]) && known(y[i]) ? [x[i], y[i]] : null;
      return { time, at, yaw: yaw[i], speed: speed_m_s[i], clearance: clearance_m[i] };
    };
    return time_s.map(sample).filter(({ time }) => known(time));
  }

  // What lies `share` of the way from one sample to the next. Nothing is made up across a gap.
  function between(a, b, share) {
    if (share <= 0 || share >= 1) return share <= 0 ? a : b;
    const mix = (from, to) => (known(from) && known(to) ? from + share * (to - from) : null);
    const turn = Math.atan2(Math.sin(b.yaw - a.yaw), Math.cos(b.yaw - a.yaw));
    return {
      time: mix(a.time, b.time),
      at: a.at && b.at && [mix(a.at[0], b.at[0]), mix(a.at[1], b.at[1])],
      yaw: known(b.yaw) ? mix(a.yaw, a.yaw + turn) : null,
      speed: mix(a.speed, b.speed),
      clearance: mix(a.clearance, b.clearance),
    };
  }

  function sampleAt(samples, time) {
    const next = samples.findIndex((sample) => sample.time >= time);
    if (next < 1) return samples.at(next);
    const [a, b] = [samples[next - 1], samples[next]];
    return between(a, b, (time - a.time) / (b.time - a.time));
  }

  // A long run's samples lie metres apart, and a line between them would cut through walls. The
  // track is finer but has no times, so its points get them from the samples on either side.
  function withTrack(samples, track) {
    const merged = samples.slice(0, 1);
    let passed = 0;
    samples.slice(1).forEach((b, i) => {
      const a = samples[i];
      if (a.at && b.at && track.length) {
        const driven = Math.max(a.speed ?? 0, b.speed ?? 0) * (b.time - a.time);
        // Only so far ahead, since the track may come by here again.
        let reach = 2 * Math.max(driven, distance(a.at, b.at)) + distance(a.at, track[passed]);
        let nearest = passed;
        for (let j = passed + 1; j < track.length && reach > 0; j++) {
          if (distance(track[j], b.at) < distance(track[nearest], b.at)) nearest = j;
          reach -= distance(track[j - 1], track[j]);
        }
        const way = [a.at, ...track.slice(passed + 1, nearest), b.at];
        let length = 0;
        const along = way.slice(1).map((point, j) => (length += distance(way[j], point)));
        way.slice(1, -1).forEach((at, j) => merged.push({ ...between(a, b, along[j] / (length || 1)), at }));
        passed = nearest;
      }
      merged.push(b);
    });
    return merged;
  }

  // A window on the world, with y up. Pixels are worked out here, as SVG rounds UTM metres.
  function windowOn(shown, width) {
    const ends = [0, 1].map((axis) => shown.map((point) => point[axis]));
    const [low, high] = [Math.min, Math.max].map((end) => ends.map((values) => end(...values)));
    const margin = Math.max(0.2 * Math.max(high[0] - low[0], high[1] - low[1]), 2);
    const size = [0, 1].map((axis) => Math.max(high[axis] - low[axis] + margin, SMALLEST_M));
    const height = Math.round(Math.min(Math.max((width * size[1]) / size[0], 260), 400));
    const scale = Math.min(width / size[0], height / size[1]);
    const pixel = ([x, y]) => [
      +(width / 2 + (x - (low[0] + high[0]) / 2) * scale).toFixed(1),
      +(height / 2 - (y - (low[1] + high[1]) / 2) * scale).toFixed(1),
    ];
    return { width, height, scale, pixel };
  }

  function drawImage(svg, [href, low, high], { pixel }) {
    const [[x, bottom], [right, y]] = [pixel(low), pixel(high)];
    const image = add(svg, "image", { href, x, y, width: right - x, height: bottom - y, preserveAspectRatio: "none" });
    // Picking pixels keeps an enlarged map sharp, but drops the thin walls of a shrunk one.
    const own = Object.assign(new Image(), { src: href });
    own.onload = () => image.classList.toggle("shrunk", own.width > right - x);
    svg.classList.add("gridded");
  }

  function drawNumbers(svg, marks, buttons, { pixel, width, height }) {
    const taken = marks.filter(known).map(pixel);
    marks.forEach((point, i) => {
      if (!point) return;
      const [x, y] = pixel(point);
      const spots = Array.from({ length: 32 }, (_, n) => {
        const [angle, reach] = [(n + 1) * 0.8, 28 + 22 * Math.floor(n / 8)];
        return [x + reach * Math.cos(angle), y - reach * Math.sin(angle)];
      });
      const inside = spots.filter(([u, v]) => Math.min(u, v, width - u, height - v) > 10);
      const spot = inside.find((one) => taken.every((other) => distance(one, other) > 21)) ?? inside[0];
      taken.push(spot);
      add(svg, "path", { class: "leader", d: `M${x},${y} ${spot}` });
      const mark = add(svg, "g", { class: `mark ${buttons[i].className}`, transform: `translate(${spot})` });
      add(mark, "circle", { r: 10 });
      add(mark, "text", {}, i + 1);
    });
  }

  // Returns what moves the robot to a sample.
  function drawMap(box, plot, course, image, buttons) {
    const [track, optimal] = [points(plot.track), points(plot.optimal)];
    const places = (name, events = plot.events) => events.map((event) => event[name]).filter(known);
    const goals = [...plot.via, plot.goal].filter(known);
    const others = [plot.start, plot.end, ...course.map(({ at }) => at)].filter(known);
    const shown = [...track, ...optimal, ...goals, ...others, ...places("position"), ...places("obstacle")];
    if (!shown.length) {
      box.parentElement.querySelector(".no-map")?.remove();
      add(box, "p", {}, "This run holds no positions, so there is nothing to draw.");
      return () => {};
    }
    const view = windowOn(shown, Math.max(box.clientWidth, 280));
    const svg = add(box, "svg", {
      class: "map", viewBox: `0 0 ${view.width} ${view.height}`,
      role: "img", "aria-label": "The run's driven and optimal paths, with its events",
    });
    const key = add(box, "ul", { class: "key" });
    const line = (path) => (path.length ? `M${path.map(view.pixel).join(" ")}` : "");
    // A PDF leaves out a line of no length.
    const dots = (path, shape = "h.1") => path.map((point) => `M${view.pixel(point)}${shape}`).join("");
    const draw = (name, d, title, sign = "M2,7h20") => {
      if (!d) return;
      const item = add(key, "li");
      const sample = add(item, "svg", { viewBox: "0 0 24 14", "aria-hidden": true });
      for (const part of name === "goal" ? [name, "hole"] : [name]) {
        add(svg, "path", { class: part, d });
        add(sample, "path", { class: part, d: sign });
      }
      item.append(title);
    };

    if (image) drawImage(svg, image, view);
    const top = plot.cruise_m_s || Math.max(0.05, ...course.map(({ speed }) => speed ?? 0));
    const bands = Array(SPEED_BANDS + 1).fill("");
    course.slice(1).forEach((b, i) => {
      const { at, speed } = between(course[i], b, 0.5);
      const band = known(speed) ? Math.min(Math.floor((SPEED_BANDS * Math.abs(speed)) / top), SPEED_BANDS - 1) : SPEED_BANDS;
      if (at) bands[band] += `${line([course[i].at, b.at])}h.1`;
    });
    if (!bands.some(Boolean)) draw("driven", line(track), "driven; its speed was not recorded");
    draw("speed unknown", bands.pop(), "speed unknown");
    // The slowest last, or a stop would lie hidden under the way to it.
    for (let band = SPEED_BANDS - 1; band >= 0; band--) {
      const [from, to] = [band, band + 1].map((n) => fixed((n * top) / SPEED_BANDS, 2));
      draw(`speed s${band}`, bands[band], band === SPEED_BANDS - 1 ? `from ${from} m/s` : `${from}–${to} m/s`);
    }
    const [dot, cross] = ["M12,7h.1", "m-4,-4l8,8m0,-8l-8,8"];
    const hit = ({ kind }) => kind === "collision";
    draw("optimal", line(optimal), "optimal");
    draw("start", dots([plot.start].filter(known)), "start", dot);
    draw("goal", dots(goals), "goal", dot);
    if (!track.length && !bands.some(Boolean)) draw("stop", dots([plot.end].filter(known)), "end", dot);
    draw("event", dots(places("position", plot.events.filter((event) => !hit(event)))), "event", dot);
    draw("hit", dots(places("position", plot.events.filter(hit))), "collision", dot);
    draw("obstacle", dots(places("obstacle"), cross), "seen by the lidar, not on the map", `M12,7${cross}`);
    drawNumbers(svg, plot.marks, buttons, view);

    const unit = 10 ** Math.floor(Math.log10(view.width / 4 / view.scale));
    const metres = unit * [5, 2, 1].find((times) => times * unit * view.scale <= view.width / 3.9);
    add(svg, "path", { class: "scale", d: `M12,${view.height - 10}h${metres * view.scale}` });
    add(svg, "text", { x: 18 + metres * view.scale, y: view.height - 6 }, `${+metres.toPrecision(1)} m`);

    const robot = add(svg, "g", { class: "robot", visibility: "hidden" });
    add(robot, "circle", { r: 9 });
    const arrow = add(robot, "path", { d: "M7,0L-4,5L-2,0L-4,-5z" });
    return ({ at, yaw }) => {
      robot.setAttribute("visibility", at ? "visible" : "hidden");
      arrow.setAttribute("display", known(yaw) ? "inline" : "none");
      if (at) robot.setAttribute("transform", `translate(${view.pixel(at)}) rotate(${(-180 * (yaw ?? 0)) / Math.PI})`);
    };
  }

  // Returns the chart's cursor. Its plot is 1,000 wide and 100 high.
  function drawSeries(box, samples, events, { name, title, limit, limitTitle }, seek) {
    const values = samples.map((sample) => sample[name]).filter(known);
    if (!values.length) return void add(box, "p", { class: "soft" }, `${title}: unknown.`);
    const end = samples.at(-1).time || 1;
    const top = Math.ceil(Math.max(0.1, limit ?? 0, ...values) * 10.5) / 10;
    const bottom = Math.min(0, ...values);
    const [x, y] = [(time) => (1000 * time) / end, (value) => (100 * (top - value)) / (top - bottom)];
    const figure = add(box, "figure", { class: `series ${name}` });
    const legend = [limit && `dashed: ${limitTitle}`, events.length && "shaded: events"].filter(Boolean);
    add(figure, "figcaption", {}, legend.length ? `${title} (${legend.join("; ")})` : title);
    const ends = add(figure, "div", { class: "ends" });
    for (const value of [top, bottom]) add(ends, "span", {}, fixed(value, 1));
    const svg = add(figure, "svg", { viewBox: "0 0 1000 100", preserveAspectRatio: "none", role: "img", "aria-label": `${title}, against time` });
    for (const { start_s, duration_s } of events) {
      const left = Math.min(x(start_s), 996);
      add(svg, "rect", { x: left, width: Math.min(Math.max(x(duration_s), 4), 1000 - left), height: 100 });
    }
    if (limit) add(svg, "path", { class: "limit", d: `M0,${y(limit)}h1000` });
    const step = (sample, i) =>
      known(sample[name]) ? `${known(samples[i - 1]?.[name]) ? "L" : "M"}${x(sample.time)},${y(sample[name])}h.1` : "";
    add(svg, "path", { class: "values", d: samples.map(step).join("") });
    svg.onpointerdown = svg.onpointermove = ({ buttons, clientX }) => {
      const { left, width } = svg.getBoundingClientRect();
      if (buttons === 1) seek((end * (clientX - left)) / width);
    };
    const cursor = add(svg, "path", { class: "cursor" });
    return (time) => cursor.setAttribute("d", `M${x(time)},0v100`);
  }

  function drawTime(box, plot, samples, course, moveRobot, buttons) {
    const events = plot.events.filter(({ start_s }) => known(start_s));
    const cursors = [
      { name: "speed", title: "Speed, m/s", limit: plot.cruise_m_s, limitTitle: "cruise speed" },
      { name: "clearance", title: "Clearance, m", limit: plot.near_miss_m, limitTitle: "a near miss" },
    ].map((series) => drawSeries(box, samples, events, series, seek));
    const end = samples.at(-1).time;
    const slider = add(box, "input", { type: "range", min: 0, max: end, step: "any", "aria-label": "Time in the run" });
    const axis = add(box, "div", { class: "axis soft" });
    for (const share of [0, 0.5, 1]) add(axis, "span", {}, `${fixed(share * end, 1)} s`);
    const reading = add(box, "output", { "aria-live": "off" });

    function seek(wanted) {
      slider.value = wanted;
      const time = slider.valueAsNumber;
      const now = sampleAt(course, time);
      const during = events.filter((e) => time > e.start_s - 0.05 && time < e.start_s + e.duration_s + 0.05);
      moveRobot(now);
      for (const cursor of cursors) cursor?.(time);
      reading.textContent = [
        `${fixed(time, 1)} s`,
        now.at && `at (${now.at.map((value) => fixed(value, 1)).join(", ")})`,
        known(now.speed) && `${fixed(now.speed, 2)} m/s`,
        known(now.clearance) && `clearance ${fixed(now.clearance, 2)} m`,
        ...new Set(during.map(({ kind }) => kind.replaceAll("_", " "))),
      ].filter(Boolean).join(" · ");
      slider.setAttribute("aria-valuetext", reading.textContent);
    }

    slider.oninput = () => seek(slider.value);
    for (const button of buttons.filter(({ dataset }) => dataset.time)) {
      button.disabled = false;
      button.onclick = () => {
        seek(button.dataset.time);
        box.parentElement.scrollIntoView({ block: "nearest" });
      };
    }
    seek(0);
  }

  return (element, maps = {}) => {
    const plot = JSON.parse(element.dataset.plot);
    const buttons = [...element.querySelectorAll(".finding button")];
    const samples = samplesOf(plot.timeline);
    const course = withTrack(samples, points(plot.track));
    const image = typeof plot.map === "string" ? maps[plot.map] : plot.map;
    const moveRobot = drawMap(element.querySelector(".run-map"), plot, course, image, buttons);
    const box = element.querySelector(".run-time");
    if (samples.length > 1) drawTime(box, plot, samples, course, moveRobot, buttons);
    else add(box, "p", { class: "soft" }, "Its speed and clearance against time were not recorded.");
  };
})();
addEventListener("DOMContentLoaded", () => document.querySelectorAll(".run-view").forEach((view) => drawRunView(view)));
