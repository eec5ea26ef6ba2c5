# A layout that no demonstration shows. Poses are x, y, z in metres, then qw, qx, qy, qz.
objects:
  red_cube: [0.58, -0.08, 0.02, 0.966, 0, 0, 0.259]
  green_cube: [0.38, -0.27, 0.02, 0.985, 0, 0, -0.174]
  blue_cube: [0.55, -0.28, 0.02, 1, 0, 0, 0]
  target: [0.40, 0.24, 0, 0.991, 0, 0, -0.131]
