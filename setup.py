"""Package metadata. It lives here because Humble's setuptools ignores a [project] table."""

from pathlib import Path

from setuptools import find_packages, setup

NAME = "navmetrics_ros"


def shared(folder: str) -> list[tuple[str, list[str]]]:
    """Every file under `folder`, installed to the same place under share/."""
    files = (path for path in sorted(Path(folder).rglob("*")) if path.is_file())
    return [(f"share/{NAME}/{f.parent}", [str(f)]) for f in files if f.suffix != ".pyc"]


setup(
    name=NAME,
    version="0.1.0",
    description="SPL and cost per run for ROS 2 robots, live or from a bag",
    long_description=Path("README.md").read_text(encoding="utf-8"),
    long_description_content_type="text/markdown",
    license="Apache-2.0",
    python_requires=">=3.10",
    packages=find_packages(include=[NAME, f"{NAME}.*"]),
    package_data={"": ["py.typed", "*.html", "*.css", "*.js", "*.sql", "*.j2", "templates/*"]},
    data_files=[
        ("share/ament_index/resource_index/packages", [f"resource/{NAME}"]),
        (f"share/{NAME}", ["package.xml"]),
        # Where `ros2 run` looks. The `navmetrics` command itself goes to bin/, onto the PATH.
        (f"lib/{NAME}", sorted(map(str, Path("scripts").iterdir()))),
        *shared("launch"),
        *shared("config"),
    ],
    install_requires=[
        "numpy>=1.21",
        "scipy>=1.8",
        "PyYAML>=5.4",
        "Pillow>=9.0",
        "matplotlib>=3.5",
        "Jinja2>=3.0",
        "python-dateutil>=2.8",
        "prometheus-client>=0.9",
        "tqdm>=4.57",
        "rosbags>=0.10.10",
        "zstandard>=0.17",
        "lz4>=3.1",
    ],
    extras_require={
        # Never in the base requirements: beside an apt ROS these wheels would shadow it.
        "ros": ["ros-rclpy[fastrtps]==7.1.6", "ros-common-interfaces==5.3.6"],
        "pandas": ["pandas>=1.3"],
        "postgres": ["psycopg2-binary>=2.9"],
        "test": ["pytest"],
    },
    entry_points={
        "console_scripts": [
            f"navmetrics = {NAME}.cli.main:main",
        ]
    },
    zip_safe=False,
)
