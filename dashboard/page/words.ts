const NUMBER = new Intl.NumberFormat('en', { maximumFractionDigits: 1 });

export const number = (value: number): string => NUMBER.format(value < 100 ? value : Math.round(value));

export const counted = (count: number, noun: string): string => `${number(count)} ${noun}${count === 1 ? '' : 's'}`;

export const joined = (parts: (string | false | 0 | undefined)[]): string => parts.filter(Boolean).join(' · ');
