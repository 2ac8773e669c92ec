// Applies a chart's patches to what helm has rendered, with the real Kustomize.
import { canonicalJson } from '../model/values/digest.ts';
import { toYaml } from '../yaml/index.ts';
import { isHook, parseManifest } from './manifest.ts';
import type { Patch } from './spec/patch.ts';

/** Builds a kustomization that has these files, and returns the YAML. */
export type Kustomize = (files: Record<string, string>) => Promise<string>;

/**
 * Returns the manifest with the patches applied. Hooks stay as they are, since only Helm 4 passes them to a
 * post-renderer. Kustomize gets the objects as helm reads them, because its own YAML parser refuses a repeated key and
 * takes `yes` for a string. An object that no patch has changed keeps its text.
 */
export async function patchManifest(
  manifest: string,
  patches: readonly Patch[],
  kustomize: Kustomize,
): Promise<string> {
  const documents = manifest.split(/^---[ \t\r]*$/m).map((text) => ({ text, objects: parseManifest(text) }));
  const hooks = documents.filter(({ objects }) => objects.some(isHook));
  const others = documents.filter(({ objects }) => !objects.some(isHook));
  const built = await kustomize({
    'kustomization.yaml': JSON.stringify({
      resources: ['rendered.yaml'],
      // Helm 3 creates the objects in the order in which it gets them back.
      sortOptions: { order: 'fifo' },
      patches: patches.map((each) => ({ target: each.target, patch: toYaml(withIdentity(each)) })),
    }),
    'rendered.yaml': others.flatMap(({ objects }) => objects.map((each) => toYaml(each))).join('---\n'),
  });
  const texts = new Map(others.map(({ text, objects }) => [canonicalJson(objects), text]));
  const patched = parseManifest(built).map((object) => texts.get(canonicalJson([object])) ?? `\n${toYaml(object)}`);
  // A document that is no whole object is left for helm to refuse. helm also refuses an output that is empty.
  const rest = others.filter(({ objects }) => objects.length === 0);
  return `---${[...patched, ...[...hooks, ...rest].map(({ text }) => text)].map(onItsOwnLines).join('---')}`;
}

const onItsOwnLines = (text: string): string =>
  `${text.startsWith('\n') ? '' : '\n'}${text}${text.endsWith('\n') ? '' : '\n'}`;

/** Kustomize requires a kind and a name in a strategic merge patch, even where it then ignores them for the target. */
function withIdentity({ patch, target }: Patch): unknown {
  if (Array.isArray(patch) || !target) return patch;
  const { metadata } = Object(patch);
  return { apiVersion: 'v1', kind: 'Any', ...patch, metadata: { name: 'any', ...metadata } };
}
