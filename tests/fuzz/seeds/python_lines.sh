python3 -c 'import sys, textwrap
code = textwrap.dedent.__code__
sys.stdout.buffer.write(code.co_linetable if sys.version_info >= (3, 10) else code.co_lnotab)' >dedent
