/** Draws an initialization graph as HTML. Every name in it comes from a class file, and is escaped. */

import { graphlib, layout } from "@dagrejs/dagre";

import type { Graph, GraphEdge, GraphNode } from "./protocol";

interface Point {
  x: number;
  y: number;
}

type Box = Point & { width: number; height: number };

/** The width of a character of the monospaced font, as a share of its size. */
const CHARACTER = 0.61;
const NAME_SIZE = 13;
const SMALL_SIZE = 11;
const LINE = 16;

export function drawGraph(graph: Graph): string {
  const placed = new graphlib.Graph({ multigraph: true });
  placed.setGraph({ nodesep: 36, edgesep: 24, ranksep: 64, marginx: 12, marginy: 12 });
  for (const node of graph.nodes) {
    const [name, ...rest] = linesOf(node);
    const width = Math.max(widthOf(name, NAME_SIZE), ...rest.map((line) => widthOf(line, SMALL_SIZE)));
    placed.setNode(key(node.class), { width: width + 32, height: (rest.length + 1) * LINE + 18 });
  }
  graph.edges.forEach((edge, index) => {
    const label = { width: widthOf(edge.label, SMALL_SIZE) + 10, height: LINE + 2, labelpos: "c" };
    placed.setEdge(key(edge.from), key(edge.to), label, String(index));
  });
  layout(placed);

  const edges = graph.edges.map((edge, index) => {
    const route = placed.edge(key(edge.from), key(edge.to), String(index)) as Box & { points: Point[] };
    return drawEdge(edge, route, graph.nodes.length + index);
  });
  const nodes = graph.nodes.map((node, index) => drawNode(node, placed.node(key(node.class)) as Box, index));
  const { width, height } = placed.graph() as Box;
  return `<h1>Initializing <code>${escape(graph.class)}</code></h1>
<p>${graph.edges.length > 0 ? "An arrow leads from an initializer to a class that it needs first." : "It needs no other initializer."}
Click a class or a label to open the source.</p>
${drawLegend(graph)}
<svg width="${width}" height="${height}" viewBox="0 0 ${width} ${height}" aria-label="Initialization graph">
<defs>${drawArrowhead("plain")}${drawArrowhead("cycle")}</defs>
${edges.join("\n")}
${nodes.join("\n")}
</svg>`;
}

/** The layout keeps its nodes in plain objects, where `constructor` is no safe key. */
function key(name: string): string {
  return `class ${name}`;
}

function linesOf(node: GraphNode): [string, ...string[]] {
  const dot = node.class.lastIndexOf(".");
  const thrown = node.throws === null ? "" : `throws ${node.throws.replace(/:.*/s, "").replace(/.*\./, "")}`;
  return [node.class.slice(dot + 1), ...[node.class.slice(0, Math.max(dot, 0)), thrown].filter(Boolean)];
}

function widthOf(text: string, size: number): number {
  return Math.ceil(text.length * size * CHARACTER);
}

function drawNode(node: GraphNode, box: Box, index: number): string {
  const lines = linesOf(node);
  const texts = lines.map((line, row) => {
    const y = box.y + (row - (lines.length - 1) / 2) * LINE;
    const style = row === 0 ? "name" : node.throws !== null && row === lines.length - 1 ? "thrown" : "package";
    return `<text class="${style}" x="${box.x}" y="${y}">${escape(line)}</text>`;
  });
  const styles = ["node", node.inCycle && "cycle", node.throws !== null && "throws", !node.own && "library"];
  const title = `<title>${escape(node.throws ?? node.class)}</title>`;
  return `<g class="${styles.filter(Boolean).join(" ")}" ${link(node, index)}>${title}${drawBox(box, 6)}${texts.join("")}</g>`;
}

function drawEdge(edge: GraphEdge, route: Box & { points: Point[] }, index: number): string {
  const style = edge.inCycle ? "cycle" : "plain";
  return `<g class="edge ${style}" ${link(edge, index)}>
<path d="${curve(route.points)}" marker-end="url(#${style})"/>
${drawBox(route, 3)}<text x="${route.x}" y="${route.y}">${escape(edge.label)}</text></g>`;
}

/** A line from the first point to the last, with its corners rounded off. */
function curve(points: Point[]): string {
  const steps = points.map(({ x, y }, index) => {
    const [previous, next] = [points[index - 1], points[index + 1]];
    const halfwayTo = (other: Point): string => `${(x + other.x) / 2},${(y + other.y) / 2}`;
    if (!previous) {
      return `M${x},${y}`;
    }
    return next ? `L${halfwayTo(previous)} Q${x},${y} ${halfwayTo(next)}` : `L${x},${y}`;
  });
  return steps.join(" ");
}

function drawBox({ x, y, width, height }: Box, radius: number): string {
  return `<rect x="${x - width / 2}" y="${y - height / 2}" width="${width}" height="${height}" rx="${radius}"/>`;
}

function drawArrowhead(style: string): string {
  return `<marker id="${style}" viewBox="0 0 10 10" refX="9" refY="5" markerWidth="10" markerHeight="10" markerUnits="userSpaceOnUse" orient="auto"><path d="M0,1 L10,5 L0,9 z"/></marker>`;
}

function drawLegend({ nodes }: Graph): string {
  const keys = [
    nodes.some((node) => node.inCycle) && `<li class="cycle">in a cycle</li>`,
    nodes.some((node) => node.throws !== null) && `<li class="throws">throws</li>`,
    nodes.some((node) => !node.own) && `<li class="library">in a library</li>`,
  ];
  return `<ul>${keys.filter(Boolean).join("")}</ul>`;
}

/** `index` counts through the nodes and then the edges. */
function link({ location }: GraphNode | GraphEdge, index: number): string {
  return location ? `data-index="${index}" tabindex="0" role="link"` : "";
}

function escape(text: string): string {
  return text.replace(/[&<>"']/g, (character) => `&#${character.charCodeAt(0)};`);
}
