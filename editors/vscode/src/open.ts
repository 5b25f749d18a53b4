import * as vscode from "vscode";
import type { Location } from "vscode-languageclient/node";

/** The command that opens a place which the server named. */
export function openCommand({ uri, range: { start, end } }: Location, viewColumn?: vscode.ViewColumn): vscode.Command {
  const selection = new vscode.Range(start.line, start.character, end.line, end.character);
  return { title: "Open", command: "vscode.open", arguments: [vscode.Uri.parse(uri), { selection, viewColumn }] };
}
