// This file gives an unquoted scalar the value that helm and kubectl give it. Both read YAML with sigs.k8s.io/yaml,
// whose rules are neither those of YAML 1.1 nor those of 1.2: `on` is true and `0755` is 493, but dates and `22:00`
// stay strings.

const words = new Map<string, boolean | number | null>(
  (
    [
      [true, 'y Y yes Yes YES true True TRUE on On ON'],
      [false, 'n N no No NO false False FALSE off Off OFF'],
      [null, '~ null Null NULL'],
      [Number.NaN, '.nan .NaN .NAN'],
      [Number.POSITIVE_INFINITY, '.inf .Inf .INF +.inf +.Inf +.INF'],
      [Number.NEGATIVE_INFINITY, '-.inf -.Inf -.INF'],
    ] as const
  ).flatMap(([value, spellings]) => spellings.split(' ').map((spelling) => [spelling, value] as const)),
);

export type YamlScalar = string | number | boolean | null;

export function resolveScalar(text: string): YamlScalar {
  const word = words.get(text);
  if (word !== undefined) return word;
  if (!/^[-+.\d]/.test(text)) return text;
  const number = Number(integerIn(text) ?? floatIn(text));
  return Number.isFinite(number) ? number : text;
}

/** Returns the exact value of a scalar that Go reads as a 64-bit integer. */
export function integerIn(text: string): bigint | undefined {
  // Go takes the sign of a binary number after its prefix too.
  const bare = text.replaceAll('_', '').replace(/^0b([-+])/, '$10b');
  const [, sign, digits] = /^([-+]?)(0x[\da-f]+|0b[01]+|0o?[0-7]+|0|[1-9]\d{0,19})$/i.exec(bare) ?? [];
  if (!digits) return undefined;
  const size = BigInt(digits.replace(/^0(?=\d)/, '0o'));
  const largest = sign === '-' ? 2n ** 63n : sign === '+' ? 2n ** 63n - 1n : 2n ** 64n - 1n;
  if (size > largest) return undefined;
  return sign === '-' ? -size : size;
}

function floatIn(text: string): number | undefined {
  // After a leading dot, an underscore may stand only between two digits. Elsewhere it may stand anywhere.
  const bare = text.replaceAll(text.startsWith('.') ? /(?<=\d)_(?=\d)/g : /_/g, '');
  return /^[-+]?(\.\d+|\d+(\.\d*)?)(e[-+]?\d+)?$/i.test(bare) ? Number(bare) : undefined;
}

/** Returns the JSON key for an unquoted YAML key: `on` gives "true", `0x10` gives "16" and `1.30` gives "1.3". */
export function jsonKeyOf(text: string, value: YamlScalar): string {
  if (typeof value !== 'number') return String(value);
  return integerIn(text)?.toString() ?? floatKey(Math.fround(value));
}

/** Go prints a float key with the fewest digits that identify it in 32 bits. */
function floatKey(value: number): string {
  if (!Number.isFinite(value)) return Number.isNaN(value) ? '.nan' : value > 0 ? '.inf' : '-.inf';
  if (Object.is(value, -0)) return '-0';
  let digits = 1;
  while (Math.fround(Number(value.toPrecision(digits))) !== value) digits++;
  const scientific = value.toExponential(digits - 1);
  const exponent = Number(scientific.split('e')[1]);
  return exponent < -4 || exponent > 5 ? scientific.replace(/(?<=e[-+])(?=\d$)/, '0') : String(Number(scientific));
}
