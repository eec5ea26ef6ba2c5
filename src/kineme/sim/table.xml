<!-- A 7-joint arm with a two-finger gripper, three 4 cm cubes and a target. Only friction holds a cube. -->
<mujoco model="table">
  <compiler angle="radian"/>
  <option timestep="0.00208333333333" integrator="implicitfast" cone="elliptic" impratio="10"/>
  <visual>
    <headlight ambient="0.45 0.45 0.45" diffuse="0.35 0.35 0.35" specular="0 0 0"/>
    <quality shadowsize="2048" offsamples="0"/>
    <global offwidth="1280" offheight="960"/>
  </visual>
  <statistic extent="1" center="0.4 0 0.2"/>
  <asset>
    <texture type="skybox" builtin="flat" rgb1="1 1 1" rgb2="1 1 1" width="8" height="8"/>
  </asset>

  <default>
    <default class="arm">
      <joint armature="0.2" damping="1"/>
      <geom type="capsule" contype="0" conaffinity="0" density="500" rgba="0.92 0.92 0.94 1"/>
      <position kp="3000" dampratio="1" forcerange="-150 150"/>
      <default class="hub">
        <geom type="cylinder" zaxis="0 1 0" rgba="0.25 0.28 0.33 1"/>
      </default>
      <default class="hand">
        <joint type="slide" range="0 0.04" armature="0.1" damping="40"/>
        <geom type="box" contype="1" condim="4" friction="1 0.01" solref="0.005 1" rgba="0.25 0.28 0.33 1"/>
      </default>
    </default>
    <default class="cube">
      <geom type="box" size="0.02 0.02 0.02" mass="0.06" friction="0.7" solref="0.005 1"/>
    </default>
  </default>

  <worldbody>
    <light pos="0.9 -0.5 2" dir="-0.3 0.25 -1" directional="true" diffuse="0.4 0.4 0.4" specular="0 0 0"/>
    <camera name="front" pos="1.45 -0.6 0.78" xyaxes="0.47 0.88 0 -0.33 0.18 0.93" fovy="42"/>
    <geom name="table" type="plane" size="0.5 0.55 0.1" pos="0.3 0 0" rgba="0.86 0.84 0.8 1"/>

    <body name="base" childclass="arm">
      <geom type="cylinder" size="0.08 0.03" pos="0 0 0.03" rgba="0.25 0.28 0.33 1"/>
      <body gravcomp="1">
        <joint name="joint1" axis="0 0 1" range="-2.9 2.9"/>
        <geom fromto="0 0 0.06 0 0 0.3" size="0.055"/>
        <body pos="0 0 0.3" gravcomp="1">
          <joint name="joint2" axis="0 1 0" range="-2 2"/>
          <geom class="hub" size="0.06 0.065"/>
          <body gravcomp="1">
            <joint name="joint3" axis="0 0 1" range="-2.9 2.9"/>
            <geom fromto="0 0 0 0 0 0.4" size="0.045"/>
            <body pos="0 0 0.4" gravcomp="1">
              <joint name="joint4" axis="0 1 0" range="0 2.7"/>
              <geom class="hub" size="0.05 0.055"/>
              <body gravcomp="1">
                <joint name="joint5" axis="0 0 1" range="-2.9 2.9"/>
                <geom fromto="0 0 0 0 0 0.4" size="0.036"/>
                <body pos="0 0 0.4" gravcomp="1">
                  <joint name="joint6" axis="0 1 0" range="-2.1 2.1"/>
                  <geom class="hub" size="0.04 0.045"/>
                  <body name="hand" gravcomp="1">
                    <joint name="joint7" axis="0 0 1" range="-3 3"/>
                    <geom fromto="0 0 0 0 0 0.08" size="0.03"/>
                    <geom class="hand" size="0.02 0.055 0.015" pos="0 0 0.11"/>
                    <site name="tool" pos="0 0 0.175" quat="0 0 0 1" rgba="0 0 0 0"/>
                    <body pos="0 0.005 0.155" gravcomp="1">
                      <joint name="finger" class="hand" axis="0 1 0"/>
                      <geom class="hand" size="0.01 0.005 0.03"/>
                    </body>
                    <body pos="0 -0.005 0.155" gravcomp="1">
                      <joint name="thumb" class="hand" axis="0 -1 0"/>
                      <geom class="hand" size="0.01 0.005 0.03"/>
                    </body>
                  </body>
                </body>
              </body>
            </body>
          </body>
        </body>
      </body>
    </body>

    <body name="red_cube"><freejoint/><geom class="cube" rgba="0.85 0.25 0.2 1"/></body>
    <body name="green_cube"><freejoint/><geom class="cube" rgba="0.25 0.65 0.35 1"/></body>
    <body name="blue_cube"><freejoint/><geom class="cube" rgba="0.2 0.45 0.85 1"/></body>
    <body name="target" mocap="true">
      <geom type="box" size="0.04 0.04 0.0005" contype="0" conaffinity="0" rgba="0.95 0.75 0.2 1"/>
    </body>
  </worldbody>

  <equality>
    <joint joint1="finger" joint2="thumb" solref="0.005 1"/>
  </equality>

  <actuator>
    <position class="arm" joint="joint1"/>
    <position class="arm" joint="joint2"/>
    <position class="arm" joint="joint3"/>
    <position class="arm" joint="joint4"/>
    <position class="arm" joint="joint5"/>
    <position class="arm" joint="joint6"/>
    <position class="arm" joint="joint7"/>
    <!-- The gear makes its command the width between the fingers. -->
    <position joint="finger" gear="2" kp="300" ctrlrange="0 0.08" forcerange="-8 8"/>
  </actuator>
</mujoco>
