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
  /** The image's own size once it is unpacked, as far as Glance knows it. */
  sizeGb: number;
}

const imageSchema: z.ZodType<Image> = z
  .object({
    id: z.string(),
    name: text,
    status: z.string(),
    min_disk: count,
    min_ram: count,
    size: count,
    virtual_size: count,
  })
  .transform(({ min_disk, min_ram, size, virtual_size, ...image }) => ({
    ...image,
    minDisk: min_disk,
    minRam: min_ram,
    sizeGb: Math.ceil(Math.max(size, virtual_size) / 2 ** 30),
  }));

/** Glance. */
export class Images {
  constructor(private readonly api: Api) {}

  /** The image with this id, or else all images of this exact name. Hidden and community images need the id. */
  async findImages(nameOrId: string): Promise<Image[]> {
    const image = looksLikeUuid(nameOrId) ? await this.byId(nameOrId) : undefined;
    return image ? [image] : this.named(nameOrId);
  }

  /** Also the images that need their id: hidden, of the community, or shared with the project and not yet accepted. */
  async findUnlistedImages(name: string): Promise<Image[]> {
    const all = { visibility: 'all', member_status: 'all' };
    return (await Promise.all([this.named(name, all), this.named(name, { ...all, os_hidden: 'true' })])).flat();
  }

  private async named(name: string, filters: Record<string, string> = {}): Promise<Image[]> {
    // Glance takes whatever comes before a colon for an operator.
    const query = { name: name.includes(':') ? `eq:${name}` : name, ...filters };
    return (await this.api.list('/images', 'images', imageSchema, query)).filter((image) => image.name === name);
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
