import type { Secret } from '../../model/resources/secret.ts';
import { entriesEndingIn } from '../../model/resources/secret.ts';

/** Turns the entries `*.asc` of a Secret into a keyring. helm reads only the binary form, and a Secret holds text. */
export async function keyringOf(secret: Secret): Promise<Buffer> {
  const { readKeys } = await import('openpgp');
  const { name } = secret;
  const entries = entriesEndingIn(secret, '.asc');
  if (entries.length === 0) throw new Error(`Secret ${name} has no key whose name ends in .asc`);
  const keys = entries.map(async ([key, text]) => {
    // A project's KEYS file has one armored block for each maintainer, with notes between them.
    const blocks = text.match(/-----BEGIN PGP PUBLIC KEY BLOCK-----.*?-----END PGP PUBLIC KEY BLOCK-----/gs) ?? [text];
    const inBlocks = await Promise.all(blocks.map((armoredKeys) => readKeys({ armoredKeys }))).catch(() => {
      throw new Error(`key "${key}" of Secret ${name} must be what gpg --export --armor writes`);
    });
    return inBlocks.flat().map((each) => each.toPublic().write());
  });
  return Buffer.concat((await Promise.all(keys)).flat());
}

/** Rewrites helm's error about a chart's provenance as its cause. Returns undefined for any other error. */
export function explainProvenanceError(error: string): string | undefined {
  if (/failed to fetch provenance|does not contain a layer with mediatype \S*provenance/.test(error))
    return 'it has no provenance file, or that file cannot be downloaded';
  if (error.includes('signature made by unknown entity'))
    return 'its provenance file is not signed by a key of verify.provenance.secretRef';
  if (error.includes('sha256 sum does not match')) return 'its archive is not the one that its provenance file signs';
  return undefined;
}
