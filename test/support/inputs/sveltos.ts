export const sveltos = (kind, name, spec, metadata = {}) => ({
  apiVersion: `${kind === 'SveltosCluster' ? 'lib' : 'config'}.projectsveltos.io/v1beta1`,
  kind,
  metadata: { name, ...metadata },
  spec,
});

export const configMap = (name, data, annotations) => ({
  apiVersion: 'v1',
  kind: 'ConfigMap',
  metadata: { name, namespace: 'default', annotations },
  data,
});

export const asTemplate = { 'projectsveltos.io/template': 'ok' };
