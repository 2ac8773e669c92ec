// The agent reads these files for each attempt, since they may be replaced while it runs, as when it gets a new token.
import { X509Certificate } from 'node:crypto';
import { InvalidInput } from '../model/reporting/errors.ts';
import { plainCause, readText } from '../system/files/read-text.ts';
import { clusterOfToken } from './protocol.ts';

const maxFileBytes = 2 ** 20;

/** Reads an enrolment token. No error names the file or quotes it, since a token is easily given in place of a name. */
export async function readToken(file: string): Promise<{ token: string; cluster: string }> {
  const text = await readText(file, maxFileBytes).catch((error) => {
    throw new InvalidInput(`cannot read the token file: ${plainCause(error)}`);
  });
  const token = text.trim();
  const cluster = clusterOfToken(token);
  if (cluster) return { token, cluster };
  throw new InvalidInput('the token file must hold one token from "sluice agent token", and nothing else');
}

/** Returns the certificates in a PEM file. Whatever else the file holds, such as a private key, is left out. */
export async function readAuthorities(file: string): Promise<string> {
  try {
    const blocks = (await readText(file, maxFileBytes)).match(
      /-----BEGIN CERTIFICATE-----[^-]*-----END CERTIFICATE-----/g,
    );
    if (!blocks) throw new Error('it holds no PEM certificate');
    return blocks.map((block) => new X509Certificate(block.replaceAll(/^[ \t]+/gm, '')).toString()).join('');
  } catch (error) {
    throw new InvalidInput(`cannot use ${file} as --ca-file: ${plainCause(error)}`);
  }
}
