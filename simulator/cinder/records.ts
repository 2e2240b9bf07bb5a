export interface Volume {
  id: string;
  projectId: string;
  userId: string;
  name: string | null;
  description: string | null;
  metadata: Record<string, string>;
  sizeGb: number;
  imageId?: string;
  status: string;
  serverId?: string;
  createdAt: number;
}
