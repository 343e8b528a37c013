// A layered drawing of a CFG, after Sugiyama: rank the blocks, give each edge a lane through the
// layers that it crosses, order each layer by its neighbours, and then straighten.
// Edges to one block share their lane, which keeps the work linear in practice.

const NODE = { width: 104, height: 34 };
const GAP = { x: 12, y: 30 };
const LANE_WIDTH = 2;
const STRAIGHTENING_SWEEPS = 6;

/** From each block's successors: boxes, edges as lists of points, and the drawing's size. */
function layOut(successors) {
  const { ranks, isBack } = rankBlocks(successors);
  const layers = [];
  const add = (rank, width) => {
    const item = { rank, width, x: 0, y: 0, key: 0, offset: 0, header: null, above: [], below: [] };
    (layers[rank] ??= []).push(item);
    return item;
  };
  const boxes = ranks.map((rank) => add(rank, NODE.width));
  const lanes = new Map();
  const lane = (key, rank) => {
    if (!lanes.has(key)) lanes.set(key, []);
    return (lanes.get(key)[rank] ??= add(rank, LANE_WIDTH));
  };

  const edges = successors.flatMap((targets, from) =>
    [...new Set(targets)].map((to) => {
      const back = isBack(from, to);
      const [top, bottom] = back ? [ranks[to], ranks[from]] : [ranks[from] + 1, ranks[to] - 1];
      const way = [];
      for (let rank = top; rank <= bottom; rank++) way.push(lane(back ? ~to : to, rank));
      const chain = back ? way : [boxes[from], ...way, boxes[to]];
      chain.slice(1).forEach((item, index) => {
        if (item.above.includes(chain[index])) return;
        item.above.push(chain[index]);
        chain[index].below.push(item);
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

function meanX(items, otherwise) {
  return items.length ? items.reduce((sum, item) => sum + item.x, 0) / items.length : otherwise;
}

function orderLayers(layers) {
  for (const side of ["above", "below", "above"]) {
    for (const layer of side === "above" ? layers : [...layers].reverse()) {
      for (const item of layer) item.key = meanX(item[side], item.x);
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
      // Blocks line up with blocks, and lanes with lanes.
      spread(layer, (item) => meanX(item[side].filter((other) => other.width === item.width), item.x));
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
    const pool = { count: 1, sum: wishOf(item) - item.offset };
    while (pools.length && pools.at(-1).sum / pools.at(-1).count > pool.sum / pool.count) {
      const last = pools.pop();
      pool.count += last.count;
      pool.sum += last.sum;
    }
    pools.push(pool);
  }
  let at = 0;
  for (const { count, sum } of pools) {
    for (const end = at + count; at < end; at++) layer[at].x = sum / count + layer[at].offset;
  }
}
