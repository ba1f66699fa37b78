for type in '<f4' '|u1' '<c8'; do
    printf "\x93NUMPY\x01\x00\x46\x00%-69s\n%048d" \
        "{'descr': '$type', 'fortran_order': False, 'shape': (2, 3), }" 0 >"${type:1}.npy"
done
