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
  virtual_size?: number;
  min_disk: number;
  min_ram: number;
  tags: string[];
  created_at: string;
  updated_at: string;
  /** By project: whether it has accepted a shared image. The API shows these apart from the image. */
  members?: Record<string, 'pending' | 'accepted' | 'rejected'>;
}
