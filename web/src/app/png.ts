/**
 * Turns the graph's SVG into a PNG. A canvas has a largest size that tall graphs pass, so the picture is
 * painted in tiles, and their rows are deflated into one PNG.
 */

export interface SvgPicture {
  text: string;
  width: number;
  height: number;
}

const TILE_WIDTH = 8192;
const STRIP_PIXELS = 16_000_000;
const STRIP_HEIGHT = 16_000;
/** Up to this many pixels, the picture is painted at twice its size. */
const SHARP_PIXELS = 40_000_000;
const MAX_PIXELS = 2_000_000_000;

const CRC_TABLE = Uint32Array.from({ length: 256 }, (_, byte) => {
  let crc = byte;
  for (let bit = 0; bit < 8; bit++) crc = crc & 1 ? 0xedb88320 ^ (crc >>> 1) : crc >>> 1;
  return crc;
});

function chunk(type: string, data: Uint8Array): Uint8Array<ArrayBuffer> {
  const bytes = new Uint8Array(data.length + 12);
  const fields = new DataView(bytes.buffer);
  fields.setUint32(0, data.length);
  bytes.set(new TextEncoder().encode(type), 4);
  bytes.set(data, 8);
  let crc = -1;
  for (const byte of bytes.subarray(4, -4)) crc = (CRC_TABLE[(crc ^ byte) & 255] ?? 0) ^ (crc >>> 8);
  fields.setInt32(data.length + 8, ~crc);
  return bytes;
}

function header(width: number, height: number): Uint8Array {
  const bytes = new Uint8Array(13);
  const fields = new DataView(bytes.buffer);
  fields.setUint32(0, width);
  fields.setUint32(4, height);
  bytes.set([8, 6], 8); // Eight bits each of red, green, blue and alpha.
  return bytes;
}

async function paintTile(svg: SvgPicture, scale: number, tile: DOMRect): Promise<Uint8ClampedArray> {
  const { x, y, width, height } = tile;
  const viewBox = [x, y, width, height].map((length) => length / scale).join(" ");
  const inner = svg.text.slice(svg.text.indexOf("<svg"));
  const text = `<svg xmlns="http://www.w3.org/2000/svg" width="${width}" height="${height}" viewBox="${viewBox}">${inner}</svg>`;
  const image = new Image();
  image.src = URL.createObjectURL(new Blob([text], { type: "image/svg+xml" }));
  try {
    await image.decode();
    const context = new OffscreenCanvas(width, height).getContext("2d", { willReadFrequently: true });
    if (!context) throw new Error("The browser has no room to paint the picture. Save it as SVG instead.");
    context.drawImage(image, 0, 0);
    return context.getImageData(0, 0, width, height).data;
  } finally {
    URL.revokeObjectURL(image.src);
  }
}

export async function toPng(svg: SvgPicture): Promise<Blob> {
  const area = svg.width * svg.height;
  if (area > MAX_PIXELS) throw new Error("This picture is too large for a PNG. Save it as SVG, or close some groups.");
  const scale = 4 * area <= SHARP_PIXELS ? 2 : 1;
  const width = Math.ceil(svg.width * scale);
  const height = Math.ceil(svg.height * scale);
  const stripHeight = Math.max(1, Math.min(STRIP_HEIGHT, Math.floor(STRIP_PIXELS / width)));
  // Each row starts with the byte that names its filter, and zero is none.
  const stride = 1 + 4 * width;

  let top = 0;
  const strips = new ReadableStream<BufferSource>({
    async pull(output) {
      const rows = Math.min(stripHeight, height - top);
      const strip = new Uint8Array(rows * stride);
      for (let left = 0; left < width; left += TILE_WIDTH) {
        const columns = Math.min(TILE_WIDTH, width - left);
        const pixels = await paintTile(svg, scale, new DOMRect(left, top, columns, rows));
        for (let row = 0; row < rows; row++) {
          strip.set(pixels.subarray(4 * row * columns, 4 * (row + 1) * columns), row * stride + 1 + 4 * left);
        }
      }
      output.enqueue(strip);
      top += rows;
      if (top >= height) output.close();
    },
  });

  const parts = [Uint8Array.of(137, 80, 78, 71, 13, 10, 26, 10), chunk("IHDR", header(width, height))];
  const deflated = strips.pipeThrough(new CompressionStream("deflate")).getReader();
  for (let piece = await deflated.read(); !piece.done; piece = await deflated.read()) {
    parts.push(chunk("IDAT", piece.value));
  }
  return new Blob([...parts, chunk("IEND", new Uint8Array())], { type: "image/png" });
}
