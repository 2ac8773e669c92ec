import { secretRangesIn } from './secret-values.ts';

/** A shorter secret is not redacted, since it is as likely to be part of an ordinary word. */
const shortestSecret = 4;

/** Go's JSON also escapes the characters that mean something in HTML. */
const asGoJson = (json: string): string =>
  json.replace(/[<>&]/g, (character) => `\\u00${character.charCodeAt(0).toString(16)}`);

/**
 * Returns the forms in which a value may be quoted in an error: as it is, escaped, on one line, word by word, or
 * encoded for a Secret.
 */
function formsOf(secret: string): string[] {
  const json = JSON.stringify(secret).slice(1, -1);
  const words = secret.trim().split(/\s+/);
  return [secret, json, asGoJson(json), words.join(' '), ...words, Buffer.from(secret).toString('base64')];
}

/** Returns a function that does what `redactSecretTexts` does, for many texts. */
export function redactorOf(secrets: readonly string[]): (text: string) => string {
  const forms = [...new Set(secrets.flatMap(formsOf))]
    .filter((form) => form.length >= shortestSecret)
    .sort((a, b) => b.length - a.length);
  return (text) => forms.reduce((rest, form) => rest.replaceAll(form, '[secret]'), text);
}

/** Replaces each secret in a message by `[secret]`, in every form in which helm or the API server may quote it. */
export const redactSecretTexts = (message: string, secrets: readonly string[]): string => redactorOf(secrets)(message);

/** Returns each secret, and the secrets within it, such as the password in a URL or in a configuration file. */
const withParts = (secret: string): string[] => [
  secret,
  encodeURIComponent(Buffer.from(secret).toString()),
  ...secretRangesIn(secret).map((range) => secret.slice(...range)),
];

/**
 * Returns a program's output after the position `from`, with `[secret]` in place of the `known` secrets and of all that
 * looks like a secret. The whole text is searched, so the end of a secret that begins earlier is masked too.
 */
export function maskSecrets(text: string, known: readonly string[], { from }: { from: number }): string {
  const isSecret = new Uint8Array(text.length);
  for (const range of secretRangesIn(text)) isSecret.fill(1, ...range);
  for (const form of new Set([...new Set(known)].flatMap(withParts).flatMap(formsOf))) {
    if (form.length < shortestSecret) continue;
    for (let at = text.indexOf(form, from - form.length); at >= 0; at = text.indexOf(form, at + 1))
      isSecret.fill(1, at, at + form.length);
  }
  let masked = '';
  for (let at = from; at < text.length; at++) {
    if (!isSecret[at]) masked += text[at];
    else if (at === from || !isSecret[at - 1]) masked += '[secret]';
  }
  return masked;
}
