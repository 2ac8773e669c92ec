const quoted = (word: string): string => (/^[\w@%+=:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", `'\\''`)}'`);

/** Returns a command as it is typed into a POSIX shell. */
export const shellCommand = (words: readonly string[]): string => words.map(quoted).join(' ');
