type Tags = Readonly<Record<string, string | undefined>>;

/** Labels, annotations or tags by which the tool that owns a pool is known. Anyone can set the first two. */
const ownerKeys: readonly (readonly [key: RegExp, tool?: string])[] = [
  [/^sluice(\.dev\/|-)managed-by$/],
  [/^(app\.kubernetes\.io\/)?managed[-_]?by$/i],
  [/^(goog-)?terraform(-provisioned)?$/i, 'Terraform'],
  [/^(kustomize|helm)\.toolkit\.fluxcd\.io\/name$/, 'Flux'],
  [/^argocd\.argoproj\.io\/(tracking-id|instance)$/, 'Argo CD'],
  [/^aws:cloudformation:stack-name$/, 'CloudFormation'],
];

/** The tool that these marks say owns a pool. "sluice" overrules the rest. */
export function ownerIn(marks: Tags): string | undefined {
  for (const [pattern, tool] of ownerKeys) {
    const value = Object.entries(marks).find(([key, given]) => pattern.test(key) && given && given !== 'false')?.[1];
    if (value) return value.toLowerCase() === 'sluice' ? undefined : (tool ?? value);
  }
  return undefined;
}
