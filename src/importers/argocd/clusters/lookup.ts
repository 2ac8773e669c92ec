// An ApplicationSet is evaluated once for many clusters, including those that join later. Where a template reads a field
// of the cluster, it gets a marker: a word that names the field and means nothing to YAML. A marker ends up as a
// placeholder, or is replaced by the field's value where Sluice takes no placeholder.
import { escapePlaceholders } from '../../../model/expressions/substitution.ts';
import { canonicalJson } from '../../../model/values/digest.ts';
import type { Labels } from '../../../model/values/labels.ts';

/** A cluster that Argo CD has a Secret for, or that an Application names. */
export interface KnownCluster {
  /** The name of its Cluster, which differs from `name` only if Sluice does not allow that. */
  readonly sluiceName: string;
  readonly name: string;
  readonly server: string;
  readonly project: string;
  readonly labels: Labels;
  readonly annotations: Readonly<Record<string, string>>;
  /** The keys of the annotations that are left out, since they may be credentials. */
  readonly withheld: readonly string[];
}

/** A parameter of the cluster generator. `labels` and `annotations` without a key stand for the whole mapping. */
export interface Lookup {
  readonly field: 'name' | 'nameNormalized' | 'server' | 'project' | 'labels' | 'annotations';
  readonly key?: string;
  /** The text for a cluster that lacks the label or annotation. */
  readonly fallback?: string;
  /** The text stood where it becomes a number or a boolean if it looks like one: unquoted in YAML, or after --set. */
  readonly typedBy?: 'yaml' | 'set';
}

/** The variables that hold a cluster's name and address in Argo CD. A Cluster has them only where they are needed. */
export const nameVariable = 'argocdName';
export const serverVariable = 'argocdServer';

const markers = /xlookupx([0-9a-f]+)x/g;

export const markerOf = (lookup: Lookup): string => `xlookupx${Buffer.from(canonicalJson(lookup)).toString('hex')}x`;

const decode = (hex = ''): Lookup => JSON.parse(Buffer.from(hex, 'hex').toString());

export const lookupsIn = (value: unknown): Lookup[] =>
  Array.from(canonicalJson(value).matchAll(markers), ([, hex]) => decode(hex));

export const hasMarkers = (value: unknown): boolean => canonicalJson(value).search(markers) >= 0;

/** Returns the lookup of a text that is one marker and nothing else. */
export function soleLookup(value: unknown): Lookup | undefined {
  const [match] = typeof value === 'string' ? value.matchAll(markers) : [];
  return match && match[0] === value ? decode(match[1]) : undefined;
}

export const replaceMarkers = (text: string, replace: (lookup: Lookup) => string): string =>
  text.replaceAll(markers, (_, hex: string) => replace(decode(hex)));

export const isWholeMapping = ({ field, key }: Lookup): boolean =>
  key === undefined && (field === 'labels' || field === 'annotations');

/** Works as Argo CD's `normalize`. */
export const normalize = (name: string): string =>
  name
    .toLowerCase()
    .replaceAll(/[^-a-z0-9.]/g, '-')
    .slice(0, 253)
    .replaceAll(/^[-.]+|[-.]+$/g, '');

/** Returns the field of a cluster, without regard to the lookup's fallback. */
export function fieldOf(cluster: KnownCluster, { field, key = '' }: Lookup): string | undefined {
  if (field === 'labels' || field === 'annotations')
    return Object.hasOwn(cluster[field], key) ? cluster[field][key] : undefined;
  return field === 'nameNormalized' ? normalize(cluster.name) : cluster[field];
}

export function describeLookup({ field, key }: Lookup): string {
  if (key !== undefined) return `${field === 'labels' ? 'label' : 'annotation'} ${key}`;
  return field === 'nameNormalized' ? 'name' : field;
}

/** Returns a text as its template had it, for a message. */
export const withoutMarkers = (text: string): string =>
  replaceMarkers(text, ({ field, key }) => `{{${key === undefined ? field : `metadata.${field}.${key}`}}}`);

const reservedInCel =
  /^(true|false|null|in|as|break|const|continue|else|for|function|if|import|let|loop|package|namespace|return|var|void|while)$/;

/** Returns the CEL for a lookup. `isRenamed` says that some cluster's name in Sluice is not its name in Argo CD. */
export function celOf({ field, key = '', fallback }: Lookup, isRenamed: boolean): string {
  if (field === 'server') return `cluster.vars.${serverVariable}`;
  if (field !== 'labels' && field !== 'annotations')
    return isRenamed && field === 'name' ? `cluster.vars.?${nameVariable}.orValue(cluster.name)` : 'cluster.name';
  const mapping = field === 'labels' ? 'cluster.labels' : 'cluster.vars';
  const optional = fallback === undefined ? '' : '?';
  const isWord = /^[A-Za-z_]\w*$/.test(key) && !reservedInCel.test(key);
  const access = isWord ? `${mapping}.${optional}${key}` : `${mapping}[${optional}${celString(key)}]`;
  return fallback === undefined ? access : `${access}.orValue(${celString(fallback)})`;
}

/** A placeholder ends at the first `}}`, even inside a string. */
const celString = (text: string): string => JSON.stringify(text).replaceAll('}}', '}\\u007d');

/** Escapes a text, and turns each of its markers into a placeholder. */
export const withPlaceholders = (text: string, cel: (lookup: Lookup) => string): string =>
  escapePlaceholders(text).replaceAll(new RegExp(`(\\$*)${markers.source}`, 'g'), (_, dollars: string, hex: string) =>
    // A dollar sign directly before a placeholder would escape it.
    dollars ? `\${{ "${dollars}" + ${cel(decode(hex))} }}` : `\${{ ${cel(decode(hex))} }}`,
  );
