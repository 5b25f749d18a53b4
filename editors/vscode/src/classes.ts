/** The commands that are about one class: its explanation, and its initialization graph. */

import { randomUUID } from "node:crypto";

import * as vscode from "vscode";
import type { RequestType } from "vscode-languageclient/node";

import { openCommand } from "./open";
import { drawGraph } from "./picture";
import { type ClassQuery, explainRequest, type Graph, graphRequest } from "./protocol";
import type { Server } from "./server";

const SCHEME = "dryload-explain";

/** Asks about the class that is named, else the one under the cursor, else one that the user types. */
async function ask<T>(
  server: Server,
  request: RequestType<ClassQuery, T | null, void>,
  name: unknown,
): Promise<T | null> {
  const client = server.require();
  const editor = vscode.window.activeTextEditor;
  if (typeof name !== "string" && editor?.document.uri.scheme === "file") {
    const place = client.code2ProtocolConverter.asTextDocumentPositionParams(editor.document, editor.selection.active);
    const answer = await client.sendRequest(request, place);
    if (answer) {
      return answer;
    }
  }
  const prompt = { prompt: "Which class?", placeHolder: "com.example.Service" };
  const typed = typeof name === "string" ? name : (await vscode.window.showInputBox(prompt))?.trim();
  if (!typed) {
    return null;
  }
  const answer = await client.sendRequest(request, { class: typed });
  if (!answer) {
    void vscode.window.showWarningMessage("dryload has no program that can load that class.");
  }
  return answer;
}

export function registerExplain(server: Server): vscode.Disposable {
  const texts = new Map<string, string>();
  const changed = new vscode.EventEmitter<vscode.Uri>();
  return vscode.Disposable.from(
    changed,
    vscode.workspace.registerTextDocumentContentProvider(SCHEME, {
      onDidChange: changed.event,
      provideTextDocumentContent: (uri) => texts.get(uri.path),
    }),
    vscode.commands.registerCommand("dryload.explainClass", async (name: unknown) => {
      const explanation = await ask(server, explainRequest, name);
      if (explanation) {
        const uri = vscode.Uri.from({ scheme: SCHEME, path: `/${explanation.class}.txt` });
        texts.set(uri.path, explanation.text);
        changed.fire(uri);
        await vscode.window.showTextDocument(uri, { viewColumn: vscode.ViewColumn.Beside });
      }
    }),
  );
}

export function registerGraph(server: Server, extension: vscode.Uri): vscode.Disposable {
  return vscode.commands.registerCommand("dryload.showGraph", async (name: unknown) => {
    const graph = await ask(server, graphRequest, name);
    if (graph) {
      showGraph(server, extension, graph);
    }
  });
}

function showGraph(server: Server, extension: vscode.Uri, first: Graph): void {
  const sourceColumn = vscode.window.activeTextEditor?.viewColumn ?? vscode.ViewColumn.One;
  const title = `Initializing ${first.class.slice(first.class.lastIndexOf(".") + 1)}`;
  const panel = vscode.window.createWebviewPanel("dryload.graph", title, vscode.ViewColumn.Beside, {
    enableScripts: true,
  });
  let graph = first;
  panel.webview.html = page(panel.webview, extension, graph);

  const clicks = panel.webview.onDidReceiveMessage(async (index: number) => {
    const location = [...graph.nodes, ...graph.edges][index]?.location;
    if (location) {
      const open = openCommand(location, sourceColumn);
      await vscode.commands.executeCommand(open.command, ...(open.arguments as unknown[]));
    }
  });
  const rebuilds = server.onDidChange(async () => {
    if ([...server.statuses.values()].some(({ state }) => state === "checking")) {
      return;
    }
    const latest = await server.running?.sendRequest(graphRequest, { class: graph.class }).catch(() => null);
    if (latest && JSON.stringify(latest) !== JSON.stringify(graph)) {
      graph = latest;
      panel.webview.html = page(panel.webview, extension, graph);
    }
  });
  panel.onDidDispose(() => {
    vscode.Disposable.from(clicks, rebuilds).dispose();
  });
}

function page(webview: vscode.Webview, extension: vscode.Uri, graph: Graph): string {
  const file = (path: string): string => webview.asWebviewUri(vscode.Uri.joinPath(extension, path)).toString();
  const nonce = randomUUID();
  return `<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src ${webview.cspSource}; script-src 'nonce-${nonce}'">
<link rel="stylesheet" href="${file("media/graph.css")}">
</head>
<body>${drawGraph(graph)}<script nonce="${nonce}" src="${file("dist/webview.js")}"></script></body>
</html>`;
}
