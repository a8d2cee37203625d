"""Images made fit for the model when they come in, since history cannot be edited later."""

import base64
import io
import warnings
from typing import TYPE_CHECKING

from midcourse.core.content import Image
from midcourse.core.errors import Refused

if TYPE_CHECKING:
    from PIL.Image import Image as Picture

MAX_SIDE = 2000
MAX_PIXELS = 64_000_000
# The API takes 5 MB an image but only 32 MB a request, and every later request carries the image again.
MAX_SENT_BYTES = 1_500_000

_SENT_AS_IS = ("PNG", "JPEG", "GIF", "WEBP")
_SUFFIXES = (".png", ".jpg", ".jpeg", ".gif", ".webp", ".bmp", ".tif", ".tiff")
_ORIENTATION = 0x0112


def is_image(name: str, data: bytes) -> bool:
    """Text under an image's name, such as a Git LFS pointer, is not one."""
    signed = data.startswith((b"\x89PNG\r\n", b"\xff\xd8\xff"))
    return signed or (name.lower().endswith(_SUFFIXES) and b"\0" in data[:1024])


def prepare_image(name: str, data: bytes) -> Image:
    import PIL.Image
    import PIL.ImageOps

    too_large = Refused(f"{name} has over {MAX_PIXELS // 1_000_000} million pixels. Crop it or scale it down.")
    try:
        with warnings.catch_warnings(action="ignore", category=PIL.Image.DecompressionBombWarning):
            picture = PIL.Image.open(io.BytesIO(data), formats=(*_SENT_AS_IS, "BMP", "TIFF"))
        if picture.width * picture.height > MAX_PIXELS:
            raise too_large
        if (
            picture.format in _SENT_AS_IS
            and max(picture.size) <= MAX_SIDE
            and len(data) <= MAX_SENT_BYTES
            and picture.mode != "CMYK"
            and picture.getexif().get(_ORIENTATION, 1) == 1
        ):
            picture.load()  # a truncated image would fail every later request
            return _image(picture.format, data)
        picture.draft("RGB", (MAX_SIDE, MAX_SIDE))
        lossless = picture.format not in ("JPEG", "MPO")
        PIL.ImageOps.exif_transpose(picture, in_place=True)
        return _shrunk(picture, lossless)
    except PIL.Image.DecompressionBombError:
        raise too_large from None
    except (OSError, ValueError, SyntaxError, EOFError):
        raise Refused(f"{name} is damaged or is not a PNG, JPEG, GIF, WebP, BMP or TIFF. Save it as a PNG.") from None


def _shrunk(picture: "Picture", lossless: bool) -> Image:
    if picture.mode.startswith("I;16"):  # converting would clip sixteen-bit greys to white
        picture = picture.convert("I").point(lambda value: value / 256)
    mode = "RGBA" if picture.has_transparency_data else "L" if picture.mode in ("1", "L", "I") else "RGB"
    picture = picture if picture.mode == mode else picture.convert(mode)
    if mode == "RGBA" and picture.getchannel("A").getextrema()[0] == 255:  # as in most screenshots
        picture = picture.convert("RGB")
    # Averaging whole blocks of pixels is many times quicker than resampling, so it may cost a little size.
    if (factor := max(picture.size) // (MAX_SIDE * 7 // 8)) > 1:
        picture = picture.reduce(factor)
    side = MAX_SIDE
    while True:
        picture.thumbnail((side, side))
        for kind in ("PNG", "JPEG")[0 if lossless else 1 :]:
            saved = io.BytesIO()
            (picture if kind == "PNG" else _on_white(picture)).save(saved, kind, quality=85, compress_level=1)
            if saved.tell() <= MAX_SENT_BYTES:
                return _image(kind, saved.getvalue())
        side, lossless = max(picture.size) * 3 // 4, False


def _on_white(picture: "Picture") -> "Picture":
    import PIL.Image

    if picture.mode != "RGBA":
        return picture
    flat = PIL.Image.new("RGB", picture.size, "white")
    flat.paste(picture, mask=picture)
    return flat


def _image(kind: str, data: bytes) -> Image:
    return Image(f"image/{kind.lower()}", base64.b64encode(data).decode())
