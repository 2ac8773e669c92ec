// An environment's `secrets` go into templates, which may put them anywhere and in any form. So such an environment is
// built a second time, with stand-ins for its secrets, and whatever differs between the two builds is secret.
import { readFile } from 'node:fs/promises';
import { mapStrings } from '../../model/expressions/substitution.ts';
import { InvalidInput, messageOf } from '../../model/reporting/errors.ts';
import { isCiphertext, isSopsFile, withoutSopsMetadata } from '../../model/secrets/sops.ts';
import { sameJson } from '../../model/values/digest.ts';
import { unlessEmpty } from '../../model/values/maps.ts';
import { isMapping, type Mapping } from '../../model/values/merge.ts';
import { decryptWithOwnKeys } from '../../sources/sops/sops.ts';
import { CannotDecrypt } from '../../sources/source.ts';
import { parseYaml, toYaml } from '../../yaml/index.ts';
import type { ConvertContext } from '../file-importer.ts';
import { ImportReport } from '../report.ts';
import { Helmfile } from './build/program.ts';
import type { ConvertedRelease } from './release/release.ts';
import { type Build, convertBuild } from './releases.ts';

/** Returns the file with a stand-in of the right type for each encrypted value. The two variants share no value. */
async function standInsFor(file: string, variant: 1 | 2): Promise<string> {
  const standIns: Mapping = { int: variant, float: variant + 0.5, bool: variant === 1 };
  const values = withoutSopsMetadata(parseYaml(await readFile(file, 'utf8')));
  const standInFor = (text: string) => standIns[/type:(\w+)/.exec(text)?.[1] ?? ''] ?? `stand-in-${variant}`;
  return toYaml(mapStrings(values, (text) => (isCiphertext(text) ? standInFor(text) : text)));
}

/** Decrypts files with the user's keys, and gives stand-ins for a file that none of them opens. */
class OwnKeys {
  hasRead = false;
  /** Why a file was not decrypted. */
  obstacle: string | undefined;
  readonly #context: ConvertContext;
  readonly #texts = new Map<string, string>();

  constructor(context: ConvertContext) {
    this.#context = context;
  }

  async secretsIn(file: string): Promise<string> {
    this.hasRead = true;
    const encrypted = await readFile(file, 'utf8');
    if (!isSopsFile(encrypted))
      throw new InvalidInput([{ file, message: 'is not a file that SOPS has encrypted; list it under values' }]);
    const text = this.#texts.get(encrypted) ?? (await this.#decrypt(file, encrypted));
    this.#texts.set(encrypted, text);
    return text;
  }

  async #decrypt(file: string, encrypted: string): Promise<string> {
    try {
      return String(await decryptWithOwnKeys(this.#context)(encrypted, 'yaml'));
    } catch (error) {
      if (!(error instanceof CannotDecrypt)) throw new InvalidInput([{ file, message: messageOf(error) }]);
      this.obstacle = error.message;
      return standInsFor(file, 1);
    }
  }
}

/** Splits `values` into what `other` has too, and the rest. A list is not split. */
function splitBy(values: Mapping, other: Mapping): { same: Mapping; different: Mapping } {
  const same: [string, unknown][] = [];
  const different: [string, unknown][] = [];
  for (const [key, value] of Object.entries(values)) {
    const counterpart = other[key];
    if (Object.hasOwn(other, key) && sameJson(value, counterpart)) same.push([key, value]);
    else if (isMapping(value) && isMapping(counterpart)) {
      const inner = splitBy(value, counterpart);
      same.push([key, inner.same]);
      if (unlessEmpty(inner.different)) different.push([key, inner.different]);
    } else different.push([key, value]);
  }
  return { same: Object.fromEntries(same), different: Object.fromEntries(different) };
}

const keyOf = ({ kubeContext, id }: ConvertedRelease): string => `${kubeContext} ${id}`;

const apartFromValues = ({ chart, needs, timeout }: ConvertedRelease) => [{ ...chart, values: {} }, needs, timeout];

function withSecretsApart(release: ConvertedRelease, other: ConvertedRelease | undefined): ConvertedRelease[] {
  const { chart, location } = release;
  if (!other || !sameJson(apartFromValues(release), apartFromValues(other)))
    return location.refuse("depends on the environment's secrets outside its values; move that to its values") ?? [];
  const { same, different } = splitBy(chart.values ?? {}, other.chart.values ?? {});
  return [{ ...release, chart: { ...chart, values: same }, secretValues: unlessEmpty(different) }];
}

function ifWithoutSecrets(release: ConvertedRelease, other: ConvertedRelease | undefined, obstacle: string) {
  const whole = (each: ConvertedRelease) => [apartFromValues(each), each.chart.values];
  const { location, chart, login } = release;
  if (!other || !sameJson(whole(release), whole(other)))
    return location.refuse(`uses the environment's secrets, which cannot be decrypted: ${obstacle}`) ?? [];
  if (sameJson([login], [other.login])) return [release];
  const name = chart.credentials?.secretRef.name;
  location.at('chart').warn('SecretToCreate', `Create the Secret ${name}, with the keys username and password.`);
  return [{ ...release, login: undefined }];
}

/** Converts a build's releases, and keeps what they take from the environment's secrets out of their charts. */
export async function convertWithSecrets(build: Build, context: ConvertContext): Promise<ConvertedRelease[]> {
  const convert = (secretsIn: (file: string) => Promise<string>, report: ImportReport) =>
    Helmfile.use({ ...context, secretsIn }, (helmfile) => convertBuild(helmfile, build, { ...context, report }));
  const keys = new OwnKeys(context);
  const releases = await convert((file) => keys.secretsIn(file), context.report);
  if (!releases || !keys.hasRead) return releases ?? [];
  const others = (await convert((file) => standInsFor(file, 2), new ImportReport())) ?? [];
  const otherByKey = new Map(others.map((each) => [keyOf(each), each]));
  const { obstacle } = keys;
  if (obstacle === undefined) return releases.flatMap((each) => withSecretsApart(each, otherByKey.get(keyOf(each))));
  const known = new Set(releases.map(keyOf));
  const onlyInOther = others
    .filter((each) => !known.has(keyOf(each)))
    .map((each) => ({ ...each, location: context.report.in(each.location.document) }));
  return [
    ...releases.flatMap((each) => ifWithoutSecrets(each, otherByKey.get(keyOf(each)), obstacle)),
    ...onlyInOther.flatMap((each) => ifWithoutSecrets(each, undefined, obstacle)),
  ];
}
