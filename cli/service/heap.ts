import { setFlagsFromString } from 'node:v8';

/**
 * On a machine with memory to spare, V8 lets each heap grow to four times what is live before it collects.
 * The flag holds for the whole process, so the command sets it and the SDK does not.
 */
export function keepHeapsSmall(): void {
  setFlagsFromString('--heap-growing-percent=40');
}
