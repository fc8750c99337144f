// The countries, and a forecast's cells, stations or regions, on a Mercator plane that is WORLD units wide.
export const WORLD = 256;

export function project(lat, lon) {
  const { x, y } = L.CRS.EPSG3857.latLngToPoint(L.latLng(lat, lon), 0);
  return [x, y];
}

export const overlaps = (one, other) => one[0] < other[2] && one[2] > other[0] && one[1] < other[3] && one[3] > other[1];

// Each country or region as { code, name, path, box }, where a box is [left, top, right, bottom].
export function outlineShapes({ pointsADegree, areas }) {
  return Object.entries(areas).map(([code, { name, rings }]) => {
    const path = new Path2D();
    const box = [Infinity, Infinity, -Infinity, -Infinity];
    for (const steps of rings) {
      for (let at = 0, east = 0, north = 0; at < steps.length; at += 2) {
        east += steps[at];
        north += steps[at + 1];
        const [x, y] = project(north / pointsADegree, east / pointsADegree);
        at ? path.lineTo(x, y) : path.moveTo(x, y);
        box.splice(0, 4, Math.min(box[0], x), Math.min(box[1], y), Math.max(box[2], x), Math.max(box[3], y));
      }
    }
    return { code, name, path, box };
  });
}

// What /map/layer.json lists, as one object for each cell, country, region or station.
export function seriesShapes(layer, regions, coasts) {
  const outlines = new Map(regions.map((region) => [region.code, region]));
  const [height, width] = layer.steps ?? [0, 0];
  const series = layer.lat.map((lat, at) => {
    const [lon, name] = [layer.lon[at], layer.names[at]];
    const kind = ["cell", "country", "region"].includes(layer.kinds[at]) ? layer.kinds[at] : "station";
    const outline = kind === "region" ? outlines.get(name) : null;
    return {
      kind,
      name,
      code: kind === "country" ? name : null,
      path: outline?.path,
      centre: project(lat, lon),
      box: outline?.box ?? [...project(lat + height / 2, lon - width / 2), ...project(lat - height / 2, lon + width / 2)],
      colour: layer.colours[layer.colour[at]],
      phrase: layer.phrases[layer.phrase[at]],
      hatched: layer.hatched[at],
      arrow: layer.arrow[at],
      island: kind === "cell" && layer.island[at],
    };
  });
  // A mainland coast has the forecast of the land beside it. These strips come last, and cover the sea's cells.
  const byPosition = new Map(layer.position.map((position, at) => [position, series[at]]));
  const strips = coasts.strips
    .filter(([, , , position]) => byPosition.has(position))
    .map(([south, west, east, position]) => ({ ...byPosition.get(position), arrow: 0, box: [...project(south + coasts.height, west), ...project(south, east)] }));
  return [...series, ...strips];
}

const probe = document.createElement("canvas").getContext("2d");

export function outlineAt(shapes, [x, y]) {
  return shapes.find(({ box, path }) => path && overlaps(box, [x, y, x, y]) && probe.isPointInPath(path, x, y));
}

// The series under a point. A station counts within `reach`, in the plane's units.
export function seriesAt(series, country, [x, y], reach) {
  const distance = ({ centre }) => Math.hypot(centre[0] - x, centre[1] - y);
  const stations = series.filter((one) => one.kind === "station" && distance(one) < reach);
  const holds = (one) => [-WORLD, 0, WORLD].some((turn) => overlaps(one.box, [x + turn, y, x + turn, y]));
  return (
    stations.sort((one, other) => distance(one) - distance(other))[0] ??
    outlineAt(series, [x, y]) ??
    series.findLast((one) => (one.kind === "cell" ? (country || one.island) && holds(one) : one.code && one.code === country?.code))
  );
}
