// The page's controls, its list of flows and its chart of lengths.

import { FlowMap, placed } from "./flowmap.js";

const MOST_ARROWS = 40;
const MOST_LISTED = 10;
const MOST_BARS = 9;

const byId = (id) => document.getElementById(id);
const sum = (flows) => flows.reduce((trips, flow) => trips + flow.count, 0);
const percent = (share) => `${(100 * share).toLocaleString("en", { maximumSignificantDigits: 2 })}%`;

function element(tag, className, children = [], style = {}) {
  const made = Object.assign(document.createElement(tag), { className });
  Object.assign(made.style, style);
  made.append(...children);
  return made;
}

async function load(path) {
  const response = await fetch(path);
  if (!response.ok) throw new Error(`${path}: ${response.status}`);
  return response.json();
}

/** The token is in the fragment, so it never reaches a server. */
function offerJoinLink() {
  byId("join").hidden = location.hash.length < 2;
  byId("join-link").value = location.origin + location.pathname + location.hash;
}

async function copyJoinLink() {
  byId("join-link").select();
  await navigator.clipboard?.writeText(byId("join-link").value);
  byId("copy").textContent = navigator.clipboard ? "Copied" : "Now copy it";
}

function largestFirst({ origin, destination, count, low, high }) {
  return count
    .map((trips, row) => ({ origin: origin[row], destination: destination[row], count: trips, low: low?.[row], high: high?.[row] }))
    .sort((a, b) => b.count - a.count);
}

function listFlows(flows, total, zones, map) {
  const most = Math.max(...flows.map((flow) => flow.high ?? flow.count));
  const width = (trips) => `${(100 * trips) / most}%`;
  const rows = flows.map((flow) => {
    const marks = [element("span", "bar", [], { width: width(flow.count) })];
    const hasInterval = flow.low !== undefined;
    if (hasInterval) marks.push(element("span", "interval", [], { left: width(flow.low), width: width(flow.high - flow.low) }));
    const row = element("li", "", [
      element("span", "route", [`${zones[flow.origin].id} → ${zones[flow.destination].id}`]),
      element("span", "share", [percent(flow.count / total)]),
      element("span", "track", marks),
      element("span", "bounds", hasInterval ? [`${percent(flow.low / total)} to ${percent(flow.high / total)}`] : []),
    ]);
    row.addEventListener("mouseenter", () => map.highlight(flow, true));
    row.addEventListener("mouseleave", () => map.highlight(flow, false));
    return row;
  });
  byId("flows").replaceChildren(...rows);
}

/** Bars of a round width that span nearly all of `flows`; the last takes in the rest. */
function lengthBins(flows, km) {
  const sorted = flows.map((flow) => [km(flow), flow.count]).sort((a, b) => a[0] - b[0]);
  let left = 0.99 * sum(flows);
  const reach = Math.max(sorted.find(([, trips]) => (left -= trips) <= 0)?.[0] ?? 1, 0.01);
  const power = 10 ** Math.floor(Math.log10(reach / MOST_BARS));
  const step = [1, 2, 5, 10].map((n) => n * power).find((size) => reach / size < MOST_BARS);
  return { step, bars: Math.floor(reach / step) + 1 };
}

function chartLengths(flows, km, { step, bars }) {
  const trips = new Array(bars).fill(0);
  for (const flow of flows) trips[Math.min(Math.floor(km(flow) / step), bars - 1)] += flow.count;
  const [most, total] = [Math.max(...trips, 1), sum(flows) || 1];
  const edge = (bar) => Number((bar * step).toPrecision(3));
  const columns = trips.map((count, bar) =>
    element("li", "", [
      percent(count / total),
      element("span", "bar", [], { flex: `0 0 ${(78 * count) / most}%` }),
      element("span", "range", [bar === bars - 1 ? `${edge(bar)}+` : `${edge(bar)}–${edge(bar + 1)}`]),
    ]),
  );
  byId("lengths").replaceChildren(...columns);
}

/** Among many empty flows a few intervals miss zero by chance, so a noisy publication asks for more. */
const standsOut = (flow) => (byId("noise") ? flow.low >= flow.count / 2 : flow.low !== 0);

function explore(zones, published) {
  const tables = { "": published.all, ...published.periods };
  const km = (flow) => zones[flow.origin].centre.distanceTo(zones[flow.destination].centre) / 1000;
  const bins = lengthBins(largestFirst(published.all), km);
  let [trips, total] = [[], 1];
  const describe = (zone) => `${zones[zone].id}\n${percent(trips[zone] / total)} of trips, in this selection`;
  const map = new FlowMap(zones, describe, (zone) => {
    byId("zone").value = byId("zone").value === String(zone) ? "" : zone;
    update();
  });

  function update() {
    const picked = byId("zone").value === "" ? null : Number(byId("zone").value);
    const direction = byId("direction").value;
    const all = largestFirst(tables[byId("period")?.value ?? ""]);
    const isChosen = (flow) => (direction !== "to" && flow.origin === picked) || (direction !== "from" && flow.destination === picked);
    const flows = picked === null ? all : all.filter(isChosen);
    [trips, total] = [zones.map(() => 0), sum(all) || 1];
    for (const flow of flows) for (const zone of [flow.origin, flow.destination]) trips[zone] += flow.count;

    const drawn = flows.filter(standsOut).slice(0, MOST_ARROWS);
    map.show(trips, picked, drawn);
    listFlows(flows.slice(0, MOST_LISTED), total, zones, map);
    if (byId("lengths")) chartLengths(flows, km, bins);
    byId("direction").disabled = picked === null;
    const whole = byId("period")?.value ? "all trips at this time" : "all trips";
    const where = picked !== null && `${direction === "both" ? "from or to" : direction} ${zones[picked].id}`;
    byId("selection").textContent = where ? `${percent(sum(flows) / total)} of ${whole} go ${where}.` : `As shares of ${whole}.`;
    byId("legend").textContent = drawn.length
      ? `Arrows show ${drawn.length} of ${flows.length.toLocaleString("en")} flows, with ${percent(sum(drawn) / sum(flows))} of ` +
        `the selected trips${drawn[0].low ? ": the largest that stand out from the noise" : ""}. ` +
        "Wider arrows and darker shades mean more trips. Pick a place on the map to see its own flows."
      : "No single flow in this selection stands out from the noise, so none is drawn. Darker shades mean more trips.";
  }

  const options = document.createDocumentFragment();
  zones.forEach((zone, index) => options.append(new Option(zone.id, index)));
  byId("zone").append(options);
  for (const id of ["zone", "direction", "period"]) byId(id)?.addEventListener("change", update);
  update();
}

offerJoinLink();
addEventListener("hashchange", offerJoinLink);
byId("copy").addEventListener("click", copyJoinLink);
byId("epoch")?.addEventListener("change", (event) => (location.search = `?epoch=${event.target.value}`));
try {
  const { flows } = document.body.dataset;
  const [zones, published] = await Promise.all([load("portal/zones.json").then(placed), flows && load(flows)]);
  if (published) explore(zones, published);
  else new FlowMap(zones, (zone) => zones[zone].id, () => {}).show(zones.map(() => 0.2), null, []);
  document.body.dataset.ready = "true";
} catch (error) {
  byId("failure").hidden = false;
  throw error;
}
