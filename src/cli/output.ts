import { stripVTControlCharacters, styleText } from 'node:util';
import type { Finding } from '../model/reporting/reason.ts';
import type { Invocation, Io, Screen } from './invocation.ts';

type Style = Parameters<typeof styleText>[0];
export type Paint = (style: Style, text: string) => string;

export const painterFor = (screen: Screen, env: NodeJS.ProcessEnv): Paint =>
  screen.isTTY && !env.NO_COLOR && env.TERM !== 'dumb'
    ? (style, text) => styleText(style, text, { validateStream: false })
    : (_, text) => text;

/** Removes control characters and line breaks, since messages from clusters and charts must stay text on a terminal. */
export const plain = (text: string): string => stripVTControlCharacters(text).replaceAll(/\s*\p{Cc}[\s\p{Cc}]*/gu, ' ');

/** Escapes text from files and clusters, so that Markdown shows it as text. */
export const escapeMarkdown = (text: string): string =>
  plain(text).replaceAll(/[\\`*_[\]<>|&~@#$]/g, (character) => `&#${character.charCodeAt(0)};`);

/** Aligns columns two spaces apart. It takes each character outside the last column to be one column wide. */
export function table(rows: readonly (readonly string[])[]): string {
  const widthOf = (cell: string): number => stripVTControlCharacters(cell).length;
  const widths: number[] = [];
  for (const row of rows) {
    row.forEach((cell, column) => {
      widths[column] = Math.max(widths[column] ?? 0, widthOf(cell));
    });
  }
  const pad = (cell: string, column: number): string => cell + ' '.repeat((widths[column] ?? 0) - widthOf(cell));
  return rows
    .map(
      (row) =>
        `${row
          .map((cell, column) => (column === row.length - 1 ? cell : pad(cell, column)))
          .join('  ')
          .trimEnd()}\n`,
    )
    .join('');
}

/** Prints a result to standard output in the format that was asked for. */
export async function print<Result>(
  { io, options }: Invocation,
  result: Result,
  asText: (result: Result, paint: Paint) => string,
) {
  if (options.output === 'json') io.stdout.write(`${JSON.stringify(result, null, 2)}\n`);
  else if (options.output === 'yaml') io.stdout.write((await import('../yaml/index.ts')).toYaml(result));
  else io.stdout.write(asText(result, painterFor(io.stdout, io.env)));
}

export const severityStyles = { Blocker: 'red', Warning: 'yellow', Info: 'dim' } as const;

export function printFindings({ stderr, env }: Io, findings: readonly Finding[]): void {
  const paint = painterFor(stderr, env);
  for (const { severity, object, cluster, message } of findings) {
    const subject = [object, cluster].filter(Boolean).join(' on ');
    stderr.write(
      `${paint(severityStyles[severity], `${severity.toLowerCase()}:`)} ${subject && `${subject}: `}${plain(message)}\n`,
    );
  }
}

/** Formats a time in UTC, such as `Tue 2027-03-02 02:00`. */
export function dayAndTime(timestamp: string | undefined): string {
  return timestamp
    ? `${new Date(timestamp).toUTCString().slice(0, 3)} ${timestamp.slice(0, 10)} ${timestamp.slice(11, 16)}`
    : '?';
}
