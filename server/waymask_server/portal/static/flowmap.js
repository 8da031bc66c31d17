// The map: zones shaded by their trips, and flows as half arrows. Zone names only ever become text nodes.

const ACCENT = "#0072b2";
const ARROW = "#123a5c";
const HIGHLIGHT = "#d55e00";
const MOST_NAMED_ZONES = 40;
const MOST_NAME_LETTERS = 12;

/** Each zone's centre and rings. Labels have no place, so they sit on a circle. */
export function placed(zones) {
  if (zones[0].lat === null) {
    return zones.map(({ id }, index) => {
      const angle = (2 * Math.PI * index) / zones.length;
      return { id, centre: L.latLng(Math.cos(angle), Math.sin(angle)), rings: [], isLabel: true };
    });
  }
  const near = (lon) => lon - 360 * Math.round((lon - zones[0].lon) / 360);
  return zones.map(({ id, lat, lon, rings }) => ({
    id,
    centre: L.latLng(lat, near(lon)),
    rings: rings.map((ring) => ring.map(([x, y]) => [y, near(x)])),
  }));
}

export class FlowMap {
  #arrows = new Map();
  #flows = [];

  constructor(zones, describeZone, onPick) {
    this.zones = zones;
    this.map = L.map("map", {
      attributionControl: false,
      dragging: !L.Browser.mobile, // one finger scrolls the page; two move the map
      preferCanvas: true,
      scrollWheelZoom: false,
      zoomSnap: 0.05,
    });
    const corners = zones.flatMap((zone) => [zone.centre, ...zone.rings.flat()]);
    const padding = zones[0].rings.length ? [14, 14] : [52, 44];
    const fit = () => this.map.fitBounds(corners, { padding, maxZoom: 16, animate: false });
    fit().on("resize", ({ oldSize, newSize }) => oldSize.x !== newSize.x && fit());
    if (!zones[0].isLabel) L.control.scale({ imperial: false }).addTo(this.map);
    this.shapes = zones.map((zone, index) =>
      (zone.rings.length ? L.polygon(zone.rings) : L.circleMarker(zone.centre, { radius: zones.length > 200 ? 3 : 11 }))
        .bindTooltip(() => text(describeZone(index)), { sticky: true })
        .on("click", () => onPick(index))
        .addTo(this.map),
    );
    if (zones.length <= MOST_NAMED_ZONES) zones.forEach((zone) => this.#name(zone));
    this.layer = L.layerGroup().addTo(this.map);
    this.map.on("zoomend", () => this.#drawArrows());
  }

  /** `trips` has a figure for each zone; `flows` come largest first. */
  show(trips, picked, flows) {
    const most = trips.reduce((a, b) => Math.max(a, b), 1);
    this.shapes.forEach((shape, index) =>
      shape.setStyle({
        color: index === picked ? HIGHLIGHT : "#9db0c4",
        weight: index === picked ? 3 : this.zones.length > 200 ? 0.3 : 1,
        fillColor: index === picked ? HIGHLIGHT : ACCENT,
        fillOpacity: index === picked ? 0.15 : 0.04 + (0.4 * trips[index]) / most,
      }),
    );
    this.shapes[picked]?.bringToFront();
    this.#flows = flows;
    this.#drawArrows();
  }

  highlight(flow, isOn) {
    this.#arrows.get(flow)?.setStyle(isOn ? { fillColor: HIGHLIGHT, fillOpacity: 1 } : this.#style(flow)).bringToFront();
  }

  #name(zone) {
    if (zone.id.length > MOST_NAME_LETTERS && !zone.isLabel) return;
    const below = zone.rings.length ? { direction: "center" } : { direction: "bottom", offset: [0, 8] };
    L.tooltip(zone.centre, { className: "name", content: text(zone.id), opacity: 1, permanent: true, ...below }).addTo(this.map);
  }

  #style(flow) {
    const size = flow.count / this.#flows[0].count;
    return { color: "#fff", weight: 0.6, opacity: size, fillColor: ARROW, fillOpacity: 0.15 + 0.8 * size ** 2 };
  }

  #drawArrows() {
    this.layer.clearLayers();
    this.#arrows.clear();
    const widest = Math.min(9, this.map.getSize().x / 55);
    for (const flow of [...this.#flows].reverse()) {
      const [start, end] = [flow.origin, flow.destination].map((zone) => this.map.project(this.zones[zone].centre));
      const outline = halfArrow(start, end, 0.8 + (widest * flow.count) / this.#flows[0].count);
      const corners = outline.map((point) => this.map.unproject(point));
      this.#arrows.set(flow, L.polygon(corners, { interactive: false, smoothFactor: 0, ...this.#style(flow) }).addTo(this.layer));
    }
  }
}

/** An arrow on the right of the line from `start` to `end`, so that the way back fits beside it. In pixels. */
function halfArrow(start, end, width) {
  const length = start.distanceTo(end) || 1;
  const along = end.subtract(start).divideBy(length);
  const at = (ahead, aside) => start.add([along.x * ahead - along.y * aside, along.y * ahead + along.x * aside]);
  const gap = Math.min(13, length / 6);
  const neck = length - gap - Math.min(2.2 * width + 5, length / 3);
  return [at(gap, 0.5), at(length - gap, 0.5), at(neck, 1.7 * width + 2), at(neck, width + 0.5), at(gap, width + 0.5)];
}

function text(words) {
  return Object.assign(document.createElement("span"), { textContent: words });
}
