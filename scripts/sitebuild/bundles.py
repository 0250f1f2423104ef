"""Runs Vite for each part of the product, and joins the results into the site and the one-file templates."""

from __future__ import annotations

import base64
import hashlib
import json
import re
import tempfile
from pathlib import Path

from sitebuild.licenses import collect_licenses
from sitebuild.tools import WEB, Files, digest, find_node, read_folder, run

_CHARSET = re.compile(r'<meta charset="utf-8"\s*/?>')
_BUNDLED_TAG = re.compile(r'\s*<(?:script|link)\b[^>]*\b(?:src|href)="(?:\./)?(assets/[^"]+)"[^>]*>(?:</script>)?')

_NEEDED_BY_EVERY_VISIT = re.compile(r"assets/(pyodide\.asm-.*\.wasm|stdlib-|answers-)")
_PRELOAD = '  <link rel="preload" as="fetch" crossorigin fetchpriority="low" href="{}">'

# The page itself may reach no other host. Only Python's worker does, to read a file that is given by its address.
_POLICY = (
    "default-src 'none'; script-src {scripts} 'wasm-unsafe-eval'; worker-src {workers}; style-src {styles}; "
    "img-src 'self' data: blob:; connect-src 'self' data: blob:; manifest-src 'self'; base-uri 'none'; "
    "form-action 'none'"
)

_MANIFEST = {
    "name": "jitscope",
    "description": "Open a PyTorch model file and see what it computes",
    "start_url": ".",
    "scope": ".",
    "display": "standalone",
    "background_color": "#f8fafc",
    "theme_color": "#2563eb",
}


def bundle(mode: str, runtime: Path, **settings: str) -> Files:
    with tempfile.TemporaryDirectory() as folder:
        vite = [find_node(), "node_modules/vite/bin/vite.js", "build", "--mode", mode, "--outDir", folder]
        run(*vite, cwd=WEB, env={"JITSCOPE_RUNTIME": str(runtime), "NODE_ENV": "production", **settings})
        return read_folder(Path(folder))


def build_site(runtime: Path) -> tuple[Files, str]:
    """All of the site but its service worker, and the name of the release."""
    site = bundle("site", runtime) | bundle("element", runtime)
    site["licenses.txt"] = collect_licenses(runtime, with_python=True).encode()
    icons = {name: _add_asset(site, WEB / "icons" / name) for name in ("icon.svg", "icon-192.png", "icon-512.png")}
    sized = [{"src": icons[f"icon-{size}.png"], "sizes": f"{size}x{size}", "type": "image/png"} for size in (192, 512)]
    site["manifest.webmanifest"] = json.dumps({**_MANIFEST, "icons": sized}, indent=2).encode()

    release = digest(site)
    head = [
        _policy(scripts="'self'", workers="'self'", styles="'self'"),
        f'<meta name="jitscope-release" content="{release}">',
        f'<link rel="icon" href="{icons["icon.svg"]}">',
    ]
    manifest = '<link rel="manifest" href="manifest.webmanifest">'
    preloads = [_PRELOAD.format(name) for name in site if _NEEDED_BY_EVERY_VISIT.match(name)]
    page = site["index.html"].decode().replace("</head>", "\n  ".join([*preloads, "</head>"]))
    site["index.html"] = _add_to_head(page, [*head, manifest]).encode()
    site["embed.html"] = _add_to_head(site["embed.html"].decode(), head).encode()
    return site, release


def build_service_worker(runtime: Path, site: Files, release: str) -> Files:
    precached = [_precache_entry(name, content, release) for name, content in site.items()]
    return bundle("offline", runtime, JITSCOPE_RELEASE=release, JITSCOPE_FILES=json.dumps(precached))


def build_templates(runtime: Path, site: Files) -> Files:
    """What `jitscope.integrations.pages` packs into one file. A part that the site has too is stored only there."""
    unpacker = bundle("unpack", runtime)["unpack.js"].decode()
    icon = base64.b64encode((WEB / "icons" / "icon.svg").read_bytes()).decode()
    templates: Files = {}
    for mode, page in (("single", "index.html"), ("export", "export.html")):
        files = bundle(mode, runtime)
        html = files.pop(page).decode()
        (main,) = [name for name in _BUNDLED_TAG.findall(html) if name.endswith(".js")]
        style = "".join(files.pop(name).decode() for name in list(files) if name.endswith(".css"))
        files["main.js"] = files.pop(main)
        files["licenses.txt"] = collect_licenses(runtime, with_python=mode == "single").encode()

        head = [
            _policy(
                scripts=f"'{_hash(unpacker.encode())}' blob:",
                workers="data:" if mode == "single" else "'none'",
                styles=f"'{_hash(style.encode())}'",
            ),
            f'<link rel="icon" href="data:image/svg+xml;base64,{icon}">',
            f"<style>{style}</style>",
        ]
        html = _add_to_head(_BUNDLED_TAG.sub("", html), head)
        html = html.replace("</body>", f"<!-- parts -->\n<script>{unpacker}</script>\n</body>")
        places = {name: f"site/{name}" if site.get(name) == files[name] else f"{mode}/{name}" for name in files}
        templates |= {place: files[name] for name, place in places.items() if place.startswith(mode)}
        templates[f"{mode}/template.json"] = json.dumps({"html": html, "parts": places}).encode()
    return templates


def _add_asset(site: Files, path: Path) -> str:
    content = path.read_bytes()
    name = f"assets/{path.stem}-{digest({path.name: content})[:8]}{path.suffix}"
    site[name] = content
    return name


def _add_to_head(html: str, tags: list[str]) -> str:
    """The tags go first, since a policy binds only what comes after it."""
    before, after = _CHARSET.split(html)
    return "\n    ".join([f'{before}<meta charset="utf-8">', *tags]) + after


def _policy(**sources: str) -> str:
    return f'<meta http-equiv="Content-Security-Policy" content="{_POLICY.format(**sources)}">'


def _hash(content: bytes) -> str:
    return "sha256-" + base64.b64encode(hashlib.sha256(content).digest()).decode()


def _precache_entry(name: str, content: bytes, release: str) -> dict[str, str | None]:
    if name.startswith("assets/"):
        return {"url": name, "revision": None, "integrity": _hash(content)}
    # Some hosts add to the pages that they serve, so these cannot be checked by hash.
    return {"url": name, "revision": release}
