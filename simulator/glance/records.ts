/** An image as Glance's API shows it. Custom properties sit beside these fields. */
export interface Image {
  id: string;
  name: string | null;
  owner: string;
  status: 'queued' | 'active' | 'deactivated';
  visibility: 'public' | 'private' | 'shared' | 'community';
  os_hidden: boolean;
  disk_format: string | null;
  container_format: string | null;
  size: number | null;
  min_disk: number;
  min_ram: number;
  tags: string[];
  created_at: string;
  updated_at: string;
}
