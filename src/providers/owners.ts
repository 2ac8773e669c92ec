type Tags = Readonly<Record<string, string | undefined>>;

/**
 * These labels, annotations or tags reveal the tool that owns a pool. The first two name the tool in their value, and
 * anyone can set them.
 */
const ownerKeys: readonly (readonly [key: RegExp, tool?: string])[] = [
  [/^sluice(\.dev\/|-)managed-by$/],
  [/^(app\.kubernetes\.io\/)?managed[-_]?by$/i],
  [/^(goog-)?terraform(-provisioned)?$/i, 'Terraform'],
  [/^(kustomize|helm)\.toolkit\.fluxcd\.io\/name$/, 'Flux'],
  [/^argocd\.argoproj\.io\/(tracking-id|instance)$/, 'Argo CD'],
  [/^aws:cloudformation:stack-name$/, 'CloudFormation'],
];

/** Returns the tool that owns a pool according to these tags. The value "sluice" overrules the keys that follow it. */
export function ownerIn(tags: Tags): string | undefined {
  for (const [pattern, tool] of ownerKeys) {
    const value = Object.entries(tags).find(([key, given]) => pattern.test(key) && given && given !== 'false')?.[1];
    if (value) return value.toLowerCase() === 'sluice' ? undefined : (tool ?? value);
  }
  return undefined;
}
