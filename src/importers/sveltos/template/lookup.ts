import { namespaceLabel } from '../naming.ts';

/** What a selector can ask about: the cluster's name, or one of its labels. */
export type Subject = 'name' | `label ${string}`;

interface LookupFields {
  readonly cel: string;
  /** `text` is a string. `variable` may be any JSON, and `labels` is the map of labels. */
  readonly type: 'text' | 'variable' | 'labels';
  /** The same in CEL's optional form, if it can be missing. */
  readonly optional?: string;
  /** Set if it is exactly the cluster's name or one label. */
  readonly subject?: Subject;
  /** Set if YAML never takes its text for a number or a boolean. */
  readonly isAlwaysText?: boolean;
  readonly isQuoted?: boolean;
}

/** A value of a template that differs by cluster, and so stays a CEL expression. */
export class Lookup {
  readonly fields: LookupFields;

  constructor(fields: LookupFields) {
    this.fields = fields;
  }

  /** CEL for what the template prints. */
  get text(): string {
    const { cel, type } = this.fields;
    return type === 'text' ? cel : `string(${cel})`;
  }

  /** Returns undefined for a text, which has no fields. */
  field(key: string): Lookup | undefined {
    const { cel, type, optional = cel } = this.fields;
    const quoted = JSON.stringify(key);
    const inner = { cel: `${cel}[${quoted}]`, optional: `${optional}[?${quoted}]` };
    if (type === 'labels') return new Lookup({ ...inner, type: 'text', subject: `label ${key}` });
    if (type === 'text') return undefined;
    return new Lookup({ ...inner, ...(/^[a-z]\w*$/i.test(key) && { cel: `${cel}.${key}` }), type });
  }

  withDefault(fallback: string): Lookup {
    const { optional, type } = this.fields;
    return optional ? new Lookup({ cel: `${optional}.orValue(${JSON.stringify(fallback)})`, type }) : this;
  }

  /** Returns its text after a method of CEL's strings. */
  after(method: string): Lookup {
    const { isAlwaysText, isQuoted } = this.fields;
    return new Lookup({ cel: `${this.text}.${method}()`, type: 'text', isAlwaysText, isQuoted });
  }
}

const labels = new Lookup({ cel: 'cluster.labels', type: 'labels' });
const vars = new Lookup({ cel: 'cluster.vars', type: 'variable' });

/** What a template reads as `.Cluster`. The annotations and the spec are the variables of Sluice's Cluster. */
export const clusterObject = {
  metadata: {
    name: new Lookup({ cel: 'cluster.name', type: 'text', subject: 'name', isAlwaysText: true }),
    namespace: labels.field(namespaceLabel),
    labels,
    annotations: vars.field('annotations'),
  },
  spec: vars,
};
