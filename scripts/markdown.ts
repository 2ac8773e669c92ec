const notice = '<!-- Written by "npm run generate" from the source. -->';
export const code = (text: string): string => `\`${text}\``;
export const prose = (text = ''): string => text.replaceAll(/[<*_$[]/g, '\\$&');
export const page = (blocks: string[]): string => `${[notice, ...blocks].filter(Boolean).join('\n\n')}\n`;

export const table = (heading: string[], rows: string[][]): string =>
  [heading, heading.map(() => '---'), ...rows]
    .map((row) => `| ${row.map((cell) => cell.replaceAll('|', '\\|')).join(' | ')} |`)
    .join('\n');
