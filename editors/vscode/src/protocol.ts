/** The messages that dryload adds to LSP. `protocol.md` describes them. */

import { type Location, NotificationType, type Position, RequestType, RequestType0 } from "vscode-languageclient/node";

export type State =
  | "reading"
  | "building"
  | "checking"
  | "ready"
  | "stale"
  | "notCompiled"
  | "notTrusted"
  | "failed"
  | "noProject"
  | "closed";

export interface Status {
  root: string;
  state: State;
  message: string;
  errors: number;
  warnings: number;
}

export interface Entry {
  name: string;
  path: string;
  own: boolean;
  coordinates: string | null;
  scope: string | null;
  declared: Location | null;
}

export interface Loader {
  name: string;
  parent: string;
  childFirst: boolean;
  entries: Entry[];
}

export interface Program {
  root: string;
  name: string;
  jdk: string;
  loaders: Loader[];
  compileOnly: Entry[];
}

/** A class, by its name or by a place in a source file. */
export type ClassQuery = { class: string } | { textDocument: { uri: string }; position: Position };

export interface Explanation {
  class: string;
  text: string;
}

export interface GraphNode {
  class: string;
  own: boolean;
  throws: string | null;
  inCycle: boolean;
  location: Location | null;
}

export interface GraphEdge {
  from: string;
  to: string;
  label: string;
  inCycle: boolean;
  location: Location | null;
}

export interface Graph {
  class: string;
  nodes: GraphNode[];
  edges: GraphEdge[];
}

export const statusNotification = new NotificationType<Status>("dryload/status");
export const programsRequest = new RequestType0<Program[], void>("dryload/programs");
export const explainRequest = new RequestType<ClassQuery, Explanation | null, void>("dryload/explain");
export const graphRequest = new RequestType<ClassQuery, Graph | null, void>("dryload/initializationGraph");
