// Pan and zoom for the maps. Without it the page still reads, and each map shows its whole layer.
"use strict";

function setUp(figure) {
  const svg = figure.querySelector("svg");
  const bar = figure.querySelector(".scale");
  const [, , width, height] = svg.getAttribute("viewBox").split(" ").map(Number);
  const metres = Number(figure.dataset.metres);
  const pointers = new Map();
  let x, y, span;

  const perPixel = () => 1 / svg.getScreenCTM().a;

  function show(middleX, middleY, across) {
    span = Math.min(Math.max(across, 2), width * 2);
    x = Math.min(Math.max(middleX, 0), width);
    y = Math.min(Math.max(middleY, 0), height);
    const high = (span * height) / width;
    svg.setAttribute("viewBox", `${x - span / 2} ${y - high / 2} ${span} ${high}`);
    figure.classList.toggle("close", span < width / 12 && !!svg.querySelector(".features path"));
    if (metres) {
      const most = 120 * perPixel() * metres;
      const power = 10 ** Math.floor(Math.log10(most));
      const length = Number(([5, 2, 1].find((step) => step * power <= most) * power).toPrecision(1));
      bar.hidden = false;
      bar.style.width = `${(120 * length) / most}px`;
      bar.textContent = length >= 1000 ? `${length / 1000} km` : `${length} m`;
    }
  }

  const whole = () => show(width / 2, height / 2, width);

  function zoom(factor, at) {
    const fixed = at
      ? new DOMPoint(at.clientX, at.clientY).matrixTransform(svg.getScreenCTM().inverse())
      : { x, y };
    const by = Math.min(Math.max(span * factor, 2), width * 2) / span;
    show(fixed.x + (x - fixed.x) * by, fixed.y + (y - fixed.y) * by, span * by);
  }

  svg.addEventListener("pointerdown", (event) => {
    svg.setPointerCapture(event.pointerId);
    pointers.set(event.pointerId, event);
  });
  svg.addEventListener("pointermove", (event) => {
    const last = pointers.get(event.pointerId);
    if (!last) return;
    const other = [...pointers.values()].find((item) => item !== last);
    const apart = (from) => Math.hypot(from.clientX - other.clientX, from.clientY - other.clientY);
    if (other) {
      zoom(apart(last) / apart(event) || 1, other);
    } else {
      const unit = perPixel();
      show(x - (event.clientX - last.clientX) * unit, y - (event.clientY - last.clientY) * unit, span);
    }
    pointers.set(event.pointerId, event);
  });
  for (const name of ["pointerup", "pointercancel"]) {
    svg.addEventListener(name, (event) => pointers.delete(event.pointerId));
  }
  svg.addEventListener("dblclick", (event) => zoom(0.4, event));
  // The wheel scrolls the page, unless the map has been chosen or Ctrl is held.
  svg.addEventListener("wheel", (event) => {
    if (!event.ctrlKey && document.activeElement !== svg) return;
    event.preventDefault();
    zoom(event.deltaY > 0 ? 1.25 : 0.8, event);
  }, { passive: false });
  svg.addEventListener("keydown", (event) => {
    const pan = (east, south) => () => show(x + (east * span) / 6, y + (south * span) / 6, span);
    const action = {
      ArrowLeft: pan(-1, 0), ArrowRight: pan(1, 0), ArrowUp: pan(0, -1), ArrowDown: pan(0, 1),
      "+": () => zoom(0.5), "=": () => zoom(0.5), "-": () => zoom(2), 0: whole, Home: whole,
    }[event.key];
    if (!action || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    action();
  });
  figure.querySelector(".controls").hidden = false;
  for (const button of figure.querySelectorAll("button")) {
    const factor = Number(button.dataset.zoom);
    button.addEventListener("click", () => (factor ? zoom(factor) : whole()));
  }

  for (const mark of svg.querySelectorAll(".mark")) {
    const link = document.getElementById(`to-${mark.id}`);
    link.addEventListener("click", (event) => {
      event.preventDefault();
      const [middleX, middleY, size] = mark.dataset.view.split(" ").map(Number);
      svg.querySelector(".current")?.classList.remove("current");
      mark.classList.add("current");
      svg.append(mark); // on top of the others
      const back = Object.assign(document.createElement("a"), { href: `#${link.id}` });
      back.textContent = "Back to the finding";
      figure.querySelector(".chosen").replaceChildren(mark.querySelector("title").textContent, " ", back);
      show(middleX, middleY, Math.min(width, (size * width) / height));
      figure.scrollIntoView({ block: "center" });
      svg.focus({ preventScroll: true });
    });
  }
  addEventListener("resize", () => show(x, y, span));
  addEventListener("beforeprint", whole);
  whole();
}

document.querySelectorAll(".map").forEach(setUp);

let opened = [];
addEventListener("beforeprint", () => {
  opened = [...document.querySelectorAll("details:not([open])")];
  opened.forEach((item) => (item.open = true));
});
addEventListener("afterprint", () => opened.forEach((item) => (item.open = false)));
