// A layered drawing of a CFG, after Sugiyama: rank the blocks, give each edge a lane through the
// layers that it crosses, order each layer by its neighbours, and then straighten.
// Edges to one block share their lane, which keeps the work linear in practice.

const NODE = { width: 104, height: 34 };
const GAP = { x: 12, y: 30 };
const LANE_WIDTH = 2;
const STRAIGHTENING_SWEEPS = 12;

/** From each block's successors: boxes, edges as lists of points, and the drawing's size. */
function layOut(successors) {
  const { ranks, isBack } = rankBlocks(successors);
  const layers = [];
  const add = (rank, width) => {
    const item = { rank, width, x: 0, above: new Set(), below: new Set() };
    (layers[rank] ??= []).push(item);
    return item;
  };
  const boxes = ranks.map((rank) => add(rank, NODE.width));
  const lanes = new Map();
  const lane = (key, rank) => {
    if (!lanes.has(`${key} ${rank}`)) lanes.set(`${key} ${rank}`, add(rank, LANE_WIDTH));
    return lanes.get(`${key} ${rank}`);
  };

  const edges = successors.flatMap((targets, from) =>
    [...new Set(targets)].map((to) => {
      const back = isBack(from, to);
      const [top, bottom] = back ? [ranks[to], ranks[from]] : [ranks[from] + 1, ranks[to] - 1];
      const way = [];
      for (let rank = top; rank <= bottom; rank++) way.push(lane(`${to} ${back}`, rank));
      const chain = back ? way : [boxes[from], ...way, boxes[to]];
      chain.slice(1).forEach((item, index) => {
        item.above.add(chain[index]);
        chain[index].below.add(item);
      });
      if (back) way[0].header = boxes[to];
      return { from, to, back, way: back ? way.reverse() : way };
    }),
  );

  orderLayers(layers);
  straighten(layers);
  const items = layers.flat();
  const left = items.reduce((least, item) => Math.min(least, item.x - item.width / 2), Infinity);
  let width = 0;
  for (const item of items) {
    item.x += GAP.x - left;
    item.y = GAP.y + item.rank * (NODE.height + GAP.y);
    width = Math.max(width, item.x + item.width / 2 + GAP.x);
  }
  return { boxes, edges, width, height: layers.length * (NODE.height + GAP.y) + GAP.y };
}

/** The longest path from the entry, without back edges. Each function lies below the last. */
function rankBlocks(successors) {
  const ranks = successors.map(() => 0);
  const finished = successors.map(() => 0); // Positions in postorder, from 1.
  const seen = new Set();
  const isBack = (from, to) => finished[to] >= finished[from];
  let count = 0;
  let nextRank = 0;
  successors.forEach((_, root) => {
    if (seen.has(root)) return;
    const postorder = [];
    const stack = [root];
    seen.add(root);
    while (stack.length) {
      const next = successors[stack.at(-1)].find((block) => !seen.has(block));
      if (next === undefined) {
        finished[stack.at(-1)] = ++count;
        postorder.push(stack.pop());
      } else {
        seen.add(next);
        stack.push(next);
      }
    }
    const own = new Set(postorder);
    ranks[root] = nextRank;
    for (const from of postorder.reverse()) {
      nextRank = Math.max(nextRank, ranks[from] + 1);
      for (const to of successors[from]) {
        if (own.has(to) && !isBack(from, to)) ranks[to] = Math.max(ranks[to], ranks[from] + 1);
      }
    }
  });
  return { ranks, isBack: (from, to) => ranks[to] <= ranks[from] };
}

function meanOf(items, value, otherwise) {
  return items.size ? [...items].reduce((sum, item) => sum + value(item), 0) / items.size : otherwise;
}

function orderLayers(layers) {
  for (const side of ["above", "below", "above"]) {
    for (const layer of side === "above" ? layers : [...layers].reverse()) {
      for (const item of layer) item.key = meanOf(item[side], (other) => other.x, item.x);
      // A loop's way back ends just beside its header.
      for (const item of layer) if (item.header && side === "above") item.key = item.header.key;
      layer.sort((a, b) => a.key - b.key || !!a.header - !!b.header);
      spread(layer, (item) => item.key);
    }
  }
}

function straighten(layers) {
  for (let sweep = 0; sweep < STRAIGHTENING_SWEEPS; sweep++) {
    const side = sweep % 2 ? "above" : "below";
    for (const layer of side === "above" ? layers : [...layers].reverse()) {
      spread(layer, (item) => {
        const alike = [...item[side]].filter((other) => other.width === item.width);
        return meanOf(new Set(alike), (other) => other.x, item.x);
      });
    }
  }
}

/** Puts a layer's items as near their wishes as their order allows, by pooling those that clash. */
function spread(layer, wishOf) {
  const pools = [];
  let offset = 0;
  for (const item of layer) {
    item.offset = offset + item.width / 2;
    offset += item.width + GAP.x;
    let pool = { items: [item], sum: wishOf(item) - item.offset };
    const start = ({ items, sum }) => sum / items.length;
    while (pools.length && start(pools.at(-1)) > start(pool)) {
      const last = pools.pop();
      pool = { items: [...last.items, ...pool.items], sum: last.sum + pool.sum };
    }
    pools.push(pool);
  }
  for (const { items, sum } of pools) {
    for (const item of items) item.x = sum / items.length + item.offset;
  }
}
