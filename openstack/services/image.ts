import { z } from 'zod';
import { HttpError } from '../errors.js';
import type { Api } from '../http/api.js';
import { path } from '../http/url.js';
import { count, looksLikeUuid, text } from './fields.js';

export interface Image {
  id: string;
  name: string;
  status: string;
  /** In GB. */
  minDisk: number;
  /** In MB. */
  minRam: number;
}

const imageSchema: z.ZodType<Image> = z
  .object({ id: z.string(), name: text, status: z.string(), min_disk: count, min_ram: count })
  .transform(({ min_disk, min_ram, ...image }) => ({ ...image, minDisk: min_disk, minRam: min_ram }));

/** Glance. */
export class Images {
  constructor(private readonly api: Api) {}

  /** The image with this id, or else all images of this exact name. Hidden and community images need the id. */
  async findImages(nameOrId: string): Promise<Image[]> {
    const image = looksLikeUuid(nameOrId) ? await this.byId(nameOrId) : undefined;
    if (image) return [image];
    // Glance takes whatever comes before a colon for an operator.
    const name = nameOrId.includes(':') ? `eq:${nameOrId}` : nameOrId;
    const images = await this.api.list('/images', 'images', imageSchema, { name });
    return images.filter((candidate) => candidate.name === nameOrId);
  }

  private async byId(id: string): Promise<Image | undefined> {
    try {
      return await this.api.read({ method: 'GET', path: path`/images/${id}` }, imageSchema);
    } catch (error) {
      // Glance's 404 can look like a proxy's. The list that follows tells them apart: behind a broken proxy it fails.
      if (error instanceof HttpError && error.service === 'image' && error.status === 404) return undefined;
      throw error;
    }
  }
}
